//! Between Burn's tensors and autodiff graph on one side, and slices of f32 on the other.

use std::fmt;

use burn::{
    backend::{
        Autodiff, Flex,
        autodiff::{
            checkpoint::{base::Checkpointer, strategy::NoCheckpointing},
            grads::Gradients,
            ops::{Backward, Ops, OpsKind},
        },
        flex::FlexTensor,
        tensor::FloatTensor,
    },
    tensor::{DType, Device, GradientCheckpointingStrategy, Shape, Tensor, TensorData},
};

type GraphTensor = FloatTensor<Autodiff<Flex>>;

/// Whether the kernels can take this tensor.
pub fn accepts<const D: usize>(tensor: &Tensor<D>) -> bool {
    let device = tensor.device();
    tensor.dtype() == DType::F32
        && device.gradient_checkpointing_strategy() != Some(GradientCheckpointingStrategy::Balanced)
        && device.without_autodiff() == Device::flex()
}

/// The numbers of a tensor, in row-major order.
#[derive(Clone)]
pub struct Values(FlexTensor);

impl Values {
    /// Takes a tensor that [`accepts`] passed, without copying it if it is contiguous.
    pub fn of<const D: usize>(tensor: Tensor<D>) -> Self {
        let primitive = tensor.without_autodiff().try_into_primitive::<Flex>();
        Self::contiguous(primitive.expect("all tensors of an operation are on one device"))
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
    in_graph: Option<GraphTensor>,
}

impl Operand {
    pub fn new<const D: usize>(tensor: Tensor<D>) -> Self {
        if !tensor.is_autodiff() {
            return Self { values: Values::of(tensor), in_graph: None };
        }
        let in_graph = tensor.try_into_primitive::<Autodiff<Flex>>().expect("checked by `accepts`");
        Self { values: Values::contiguous(in_graph.primitive().clone()), in_graph: Some(in_graph) }
    }

    /// Whether a backward pass will want this operand's gradient.
    pub fn is_tracked(&self) -> bool {
        self.in_graph.as_ref().is_some_and(GraphTensor::is_tracked)
    }
}

/// Wraps a kernel's result, and enters it in the graph if any operand is there.
///
/// `backward` turns the result's gradient into those of the tracked operands.
pub fn result<const D: usize, const N: usize>(
    values: Vec<f32>,
    shape: [usize; D],
    operands: [&Operand; N],
    backward: impl FnOnce(&[f32]) -> [Option<Vec<f32>>; N] + Send + 'static,
) -> Tensor<D> {
    let output = FlexTensor::from_data(TensorData::new(values, shape));
    if operands.iter().all(|operand| operand.in_graph.is_none()) {
        return Tensor::from_primitive::<Flex>(output);
    }
    let nodes = operands.map(|operand| match &operand.in_graph {
        Some(tensor) => tensor.node(),
        None => GraphTensor::new(operand.values.0.clone()).node(),
    });
    let shapes = operands.map(|operand| operand.values.0.layout().shape().clone());
    let step = BackwardStep { backward: Box::new(backward), shapes };
    let output = match step.prepare::<NoCheckpointing>(nodes).compute_bound().stateful() {
        OpsKind::Tracked(entry) => entry.finish((), output),
        OpsKind::UnTracked(entry) => entry.finish(output),
    };
    Tensor::from_primitive::<Autodiff<Flex>>(output)
}

type BackwardFn<const N: usize> = dyn FnOnce(&[f32]) -> [Option<Vec<f32>>; N] + Send;

struct BackwardStep<const N: usize> {
    backward: Box<BackwardFn<N>>,
    shapes: [Shape; N],
}

impl<const N: usize> fmt::Debug for BackwardStep<N> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "fused operation on {:?}", self.shapes)
    }
}

impl<const N: usize> Backward<Flex, N> for BackwardStep<N> {
    type State = ();

    fn backward(self, ops: Ops<(), N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let upstream = Values::contiguous(gradients.consume::<Flex>(&ops.node));
        let computed = (self.backward)(upstream.as_slice());
        for ((parent, values), shape) in ops.parents.into_iter().zip(computed).zip(self.shapes) {
            if let (Some(parent), Some(values)) = (parent, values) {
                let gradient = FlexTensor::from_data(TensorData::new(values, shape));
                gradients.register::<Flex>(parent.id, gradient);
            }
        }
    }
}
