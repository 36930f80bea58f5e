//! Between Burn's flex tensors and slices of f32.

use burn::{
    backend::{Flex, flex::FlexTensor},
    tensor::{Device, Tensor, TensorData},
};

use crate::graph::{self, Origin};

/// Whether the kernels can take this tensor.
pub fn accepts<const D: usize>(tensor: &Tensor<D>) -> bool {
    graph::plain_device(tensor).is_some_and(|device| device == Device::flex())
}

/// The numbers of a tensor, in row-major order.
#[derive(Clone)]
pub struct Values(FlexTensor);

impl Values {
    /// Takes a tensor that [`accepts`] passed, without copying it if it is contiguous.
    pub fn of<const D: usize>(tensor: Tensor<D>) -> Self {
        Operand::new(tensor).values
    }

    fn contiguous(tensor: FlexTensor) -> Self {
        Self(if tensor.as_slice::<f32>().is_some() { tensor } else { tensor.to_contiguous() })
    }

    pub fn as_slice(&self) -> &[f32] {
        self.0.as_slice().expect("made contiguous on arrival")
    }

    /// Copies the numbers first if another tensor shares them.
    pub fn as_mut_slice(&mut self) -> &mut [f32] {
        let (start, end) =
            self.0.layout().contiguous_offsets().expect("made contiguous on arrival");
        &mut self.0.storage_mut()[start..end]
    }

    /// The memory itself, unless another tensor shares it.
    pub fn into_vec(self) -> Option<Vec<f32>> {
        self.0.is_unique().then(|| self.0.into_data().try_into_vec().ok())?
    }

    pub fn into_tensor<const D: usize>(self) -> Tensor<D> {
        Tensor::from_primitive::<Flex>(self.0)
    }
}

/// An input of a differentiable kernel.
pub struct Operand {
    pub values: Values,
    origin: Origin<Flex>,
}

impl Operand {
    pub fn new<const D: usize>(tensor: Tensor<D>) -> Self {
        let (values, origin) = graph::split::<Flex, D>(tensor);
        Self { values: Values::contiguous(values), origin }
    }

    pub fn is_tracked(&self) -> bool {
        self.origin.is_tracked()
    }
}

/// A tensor outside any graph.
pub fn plain<const D: usize>(values: Vec<f32>, shape: [usize; D]) -> Tensor<D> {
    Tensor::from_primitive::<Flex>(FlexTensor::from_data(TensorData::new(values, shape)))
}

/// Wraps a kernel's result. `backward` turns its gradient into those of the tracked operands.
pub fn result<const D: usize, const N: usize>(
    values: Vec<f32>,
    shape: [usize; D],
    operands: [&Operand; N],
    backward: impl FnOnce(&[f32]) -> [Option<Vec<f32>>; N] + Send + 'static,
) -> Tensor<D> {
    let output = FlexTensor::from_data(TensorData::new(values, shape));
    graph::record(output, operands.map(|operand| (&operand.values.0, &operand.origin)), || {
        let shapes = operands.map(|operand| operand.values.0.layout().shape().clone());
        move |upstream| {
            let mut gradients = backward(Values::contiguous(upstream).as_slice()).into_iter();
            shapes.map(|shape| {
                Some(FlexTensor::from_data(TensorData::new(gradients.next()??, shape)))
            })
        }
    })
}
