//! Between Burn's tensors, whose operations wait in its fusion queue, and buffers on the GPU.

use burn::{
    backend::{
        Cube, CubeDevice, DispatchDevice,
        fusion::custom::{
            CustomOpIr, HandleContainer, OperationFn, OperationIr, StreamId, TensorIr,
        },
        tensor::FloatTensor,
    },
    tensor::{DType, Device, Shape, Tensor},
};
use burn_cubecl::{
    CubeBackend,
    cubecl::{calculate_cube_count_elemwise, prelude::*},
    kernel::into_contiguous,
    ops::numeric::empty_device_contiguous_dtype,
    tensor::CubeTensor,
};

use crate::graph::{self, Origin};

/// The units in each cube: the most that WebGPU guarantees.
pub const UNITS: usize = 256;
/// Kernels index with 32 bits.
pub const MOST_NUMBERS: usize = 1 << 30;

/// A tensor that may not have been computed yet.
pub type Queued = FloatTensor<Cube>;

/// Whether the kernels can take this tensor.
pub fn accepts<const D: usize>(tensor: &Tensor<D>) -> bool {
    graph::plain_device(tensor).is_some_and(|device| is_wgpu(&device))
        && (1..MOST_NUMBERS).contains(&tensor.shape().num_elements())
}

pub fn is_wgpu(device: &Device) -> bool {
    matches!(device.as_dispatch(), DispatchDevice::Cube(CubeDevice::Wgpu(_)))
}

pub fn memory_id(tensor: &Tensor<1>) -> usize {
    let queued = Operand::new(tensor.clone()).values;
    let buffer = queued.client.clone().resolve_tensor_float::<CubeBackend>(queued);
    buffer.handle.memory.descriptor().id.value
}

/// An input of a differentiable kernel.
pub struct Operand {
    pub values: Queued,
    origin: Origin<Cube>,
}

impl Operand {
    pub fn new<const D: usize>(tensor: Tensor<D>) -> Self {
        let (values, origin) = graph::split::<Cube, D>(tensor);
        Self { values, origin }
    }

    pub fn is_tracked(&self) -> bool {
        self.origin.is_tracked()
    }
}

/// Wraps a kernel's result. `backward` turns its gradient into those of the tracked operands.
pub fn result<const D: usize, const N: usize>(
    output: Queued,
    operands: [&Operand; N],
    backward: impl FnOnce(Queued) -> [Option<Queued>; N] + Send + 'static,
) -> Tensor<D> {
    graph::record(output, operands.map(|operand| (&operand.values, &operand.origin)), || backward)
}

/// A tensor outside any graph.
pub fn plain<const D: usize>(values: Queued) -> Tensor<D> {
    Tensor::from_primitive::<Cube>(values)
}

/// The numbers of a tensor on the GPU, in row-major order.
#[derive(Clone)]
pub struct Buffer(CubeTensor);

impl Buffer {
    /// A buffer of stale numbers on the same device.
    pub fn beside(&self, shape: impl Into<Shape>) -> Self {
        let (client, device) = (self.0.client.clone(), self.0.device.clone());
        Self(empty_device_contiguous_dtype(client, device, shape.into(), DType::F32))
    }

    /// Itself, or a copy if another tensor shares its memory.
    pub fn into_writable(self) -> Self {
        if self.0.can_mut() { self } else { Self(self.0.copy()) }
    }

    pub fn shape(&self) -> Shape {
        self.0.meta.shape().clone()
    }

    pub fn client(&self) -> &Client {
        &self.0.client
    }

    pub fn arg(&self) -> BufferArg {
        self.0.clone().into_buffer_arg()
    }

    /// Enough cubes for `units` units.
    pub fn cubes_for(&self, units: usize) -> CubeCount {
        calculate_cube_count_elemwise(self.client(), units, cube())
    }
}

pub fn cube() -> CubeDim {
    CubeDim::new_1d(UNITS as u32)
}

/// Queues `launch`, which is to make buffers of these `shapes` from those of `inputs`.
pub fn enqueue(
    name: &'static str,
    inputs: Vec<Queued>,
    shapes: Vec<Shape>,
    launch: impl Fn(Vec<Buffer>) -> Vec<Buffer> + Send + Sync + 'static,
) -> Vec<Queued> {
    let client = inputs[0].client.clone();
    let inputs: Vec<_> = inputs.into_iter().map(Queued::into_ir).collect();
    let output = |shape| TensorIr::uninit(client.create_empty_handle(), shape, DType::F32);
    let outputs: Vec<_> = shapes.into_iter().map(output).collect();
    let description = OperationIr::Custom(CustomOpIr::new(name, &inputs, &outputs));
    let operation = OperationFn(move |handles: &mut HandleContainer<_>| {
        let buffer =
            |input| Buffer(into_contiguous(handles.get_float_tensor::<CubeBackend>(input)));
        let results = launch(inputs.iter().map(buffer).collect());
        assert_eq!(results.len(), outputs.len(), "`{name}` made other buffers than it announced");
        for (output, result) in outputs.iter().zip(results) {
            handles.register_float_tensor::<CubeBackend>(&output.id, result.0);
        }
        Ok(())
    });
    client.register(StreamId::current(), description, operation)
}

/// [`enqueue`] for one launch that fills new buffers.
pub fn compute<const N: usize, const M: usize>(
    name: &'static str,
    inputs: [Queued; N],
    shapes: [Shape; M],
    fill: impl Fn([&Buffer; N], [&Buffer; M]) + Send + Sync + 'static,
) -> [Queued; M] {
    let outputs = enqueue(name, inputs.into(), shapes.to_vec(), move |inputs| {
        let outputs = shapes.clone().map(|shape| inputs[0].beside(shape));
        fill(std::array::from_fn(|index| &inputs[index]), outputs.each_ref());
        outputs.into()
    });
    outputs.try_into().expect("there is a tensor for each shape")
}
