use burn::tensor::{Device, Tensor, TensorData, Transaction};

/// A tensor of row-major `values` on `device`.
///
/// # Panics
/// If the number of values does not fit `shape`.
pub fn upload<const D: usize>(values: Vec<f32>, shape: [usize; D], device: &Device) -> Tensor<D> {
    Tensor::from_data(TensorData::new(values, shape), device)
}

/// The values of a tensor, in row-major order.
///
/// # Panics
/// If the device has failed.
pub fn download<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.try_into_vec_as().expect("the device failed while a tensor was read")
}

/// Like [`download`], with one wait for all of them.
pub fn download_all(tensors: impl IntoIterator<Item = Tensor<1>>) -> Vec<Vec<f32>> {
    let read = tensors.into_iter().fold(Transaction::default(), Transaction::register).execute();
    read.into_iter().map(|data| data.iter().collect()).collect()
}
