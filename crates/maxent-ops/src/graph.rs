//! Entering a kernel's result in Burn's autodiff graph, with a backward pass of our own.

use std::fmt;

use burn::{
    backend::{
        Autodiff, Backend, DispatchKindConversion, DispatchTensor,
        autodiff::{
            checkpoint::{base::Checkpointer, strategy::NoCheckpointing},
            grads::Gradients,
            ops::{Backward, Ops, OpsKind},
        },
        tensor::FloatTensor,
    },
    tensor::{DType, Device, GradientCheckpointingStrategy, Tensor},
};

/// The device of `tensor`, without autodiff, if the tensor is of a kind that the kernels take.
pub fn plain_device<const D: usize>(tensor: &Tensor<D>) -> Option<Device> {
    let device = tensor.device();
    let recomputes =
        device.gradient_checkpointing_strategy() == Some(GradientCheckpointingStrategy::Balanced);
    (tensor.dtype() == DType::F32 && !recomputes).then(|| device.without_autodiff())
}

/// Where an input of a kernel stands in the graph, if it is there.
pub struct Origin<B: Backend>(Option<FloatTensor<Autodiff<B>>>);

impl<B: Backend> Origin<B> {
    /// Whether a backward pass will want this input's gradient.
    pub fn is_tracked(&self) -> bool {
        self.0.as_ref().is_some_and(|tensor| tensor.is_tracked())
    }
}

/// The numbers of a tensor on backend `B`, and its place in the graph.
pub fn split<B: Backend, const D: usize>(tensor: Tensor<D>) -> (FloatTensor<B>, Origin<B>)
where
    DispatchTensor: DispatchKindConversion<B> + DispatchKindConversion<Autodiff<B>>,
{
    let one_device = "all tensors of an operation are on one device";
    if !tensor.is_autodiff() {
        return (tensor.try_into_primitive::<B>().expect(one_device), Origin(None));
    }
    let in_graph = tensor.try_into_primitive::<Autodiff<B>>().expect(one_device);
    (in_graph.primitive().clone(), Origin(Some(in_graph)))
}

/// Wraps a kernel's `output`, and enters it in the graph if any input is there.
///
/// `backward` makes the function that turns the output's gradient into those of the tracked inputs.
pub fn record<B: Backend, const D: usize, const N: usize, F>(
    output: FloatTensor<B>,
    inputs: [(&FloatTensor<B>, &Origin<B>); N],
    backward: impl FnOnce() -> F,
) -> Tensor<D>
where
    DispatchTensor: DispatchKindConversion<B> + DispatchKindConversion<Autodiff<B>>,
    F: FnOnce(FloatTensor<B>) -> [Option<FloatTensor<B>>; N] + Send + 'static,
{
    if inputs.iter().all(|(_, origin)| origin.0.is_none()) {
        return Tensor::from_primitive::<B>(output);
    }
    let nodes = inputs.map(|(values, origin)| match &origin.0 {
        Some(tensor) => tensor.node(),
        None => FloatTensor::<Autodiff<B>>::new(values.clone()).node(),
    });
    let step = BackwardStep::<B, N>(Box::new(backward()));
    let output = match step.prepare::<NoCheckpointing>(nodes).compute_bound().stateful() {
        OpsKind::Tracked(entry) => entry.finish((), output),
        OpsKind::UnTracked(entry) => entry.finish(output),
    };
    Tensor::from_primitive::<Autodiff<B>>(output)
}

type BackwardFn<T, const N: usize> = dyn FnOnce(T) -> [Option<T>; N] + Send;

struct BackwardStep<B: Backend, const N: usize>(Box<BackwardFn<FloatTensor<B>, N>>);

impl<B: Backend, const N: usize> fmt::Debug for BackwardStep<B, N> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "fused operation on {N} tensors")
    }
}

impl<B: Backend, const N: usize> Backward<B, N> for BackwardStep<B, N> {
    type State = ();

    fn backward(self, ops: Ops<(), N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let computed = self.0(gradients.consume::<B>(&ops.node));
        for (parent, gradient) in ops.parents.into_iter().zip(computed) {
            if let (Some(parent), Some(gradient)) = (parent, gradient) {
                gradients.register::<B>(parent.id, gradient);
            }
        }
    }
}
