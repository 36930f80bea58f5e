use burn::tensor::Tensor;

#[track_caller]
pub fn assert_same_shape<const D: usize>(left: &Tensor<D>, right: &Tensor<D>) {
    assert_eq!(left.dims(), right.dims(), "tensors that describe one batch differ in shape");
}
