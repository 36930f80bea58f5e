use std::{any::Any, collections::HashMap, fmt::Debug, sync::Arc};

use burn::{
    module::{Module, ParamId},
    tensor::{Device, Gradients, Tensor},
};
use maxent_core::Rng;
use maxent_ops::{has_row_blocks, in_row_blocks};

use crate::{
    Readout, download,
    parameters::{Namer, Replace, Replacer, Visit, Visitor},
    upload,
};

/// A Burn module that can serve as a policy or as critics.
pub trait Network: Module + Sync + 'static {
    /// The outputs of each member of the network: one member for a policy, and one for each critic.
    ///
    /// # Shapes
    /// - `input`: `[batch, inputs]`
    /// - result: `[members, batch, outputs]`; `unsqueeze()` makes that from `[batch, outputs]`
    fn forward(&self, input: Tensor<2>) -> Tensor<3>;

    /// The outputs for `input`, with any batch norm going by `input` and `others` together. Critics
    /// and their targets both learn this way, so that they see the same statistics.
    fn forward_beside(&self, input: Tensor<2>, _others: Tensor<2>) -> Tensor<3> {
        self.forward(input)
    }
}

/// Several networks as the members of one, as for twin critics.
impl<N: Network> Network for Vec<N> {
    fn forward(&self, input: Tensor<2>) -> Tensor<3> {
        Tensor::cat(self.iter().map(|member| member.forward(input.clone())).collect(), 0)
    }

    fn forward_beside(&self, input: Tensor<2>, others: Tensor<2>) -> Tensor<3> {
        let outputs =
            self.iter().map(|member| member.forward_beside(input.clone(), others.clone()));
        Tensor::cat(outputs.collect(), 0)
    }
}

/// [`Network::forward`] on several cores, for a loop of your own. On flex, a large batch goes forwards
/// and back in [blocks of rows](in_row_blocks).
///
/// The network must treat each row by itself, and keep no running statistics.
pub fn forward_in_blocks(network: &impl Network, input: Tensor<2>) -> Tensor<3> {
    let (ids, parameters) = listed(network);
    if !has_row_blocks(&parameters, input.dims()[0]) {
        return network.forward(input);
    }
    in_row_blocks(parameters, input, &|lent, rows| {
        network.clone().map(&mut Replacer(&|id| lent[place(&ids, id)].clone())).forward(rows)
    })
}

/// Each parameter once, in the order of the module's fields.
fn listed(network: &dyn Erased) -> (Vec<ParamId>, Vec<Tensor<1>>) {
    let (mut ids, mut values) = (Vec::new(), Vec::new());
    network.each_parameter(&mut |id, parameter| {
        if !ids.contains(&id) {
            ids.push(id);
            values.push(parameter.value());
        }
    });
    (ids, values)
}

fn place(ids: &[ParamId], id: ParamId) -> usize {
    ids.iter().position(|known| *known == id).expect("a module keeps its parameters' ids")
}

/// A [`Network`] of any type, seen as a list of flat parameters.
///
/// The list is in the order of the module's fields. A parameter that is shared appears once, and
/// running statistics count as parameters.
#[derive(Clone, Debug)]
pub struct AnyNetwork {
    network: Arc<dyn Erased>,
    ids: Arc<[ParamId]>,
    readout: Option<Readout>,
    in_blocks: bool,
}

impl AnyNetwork {
    /// Takes `network` in inference mode.
    pub fn new(network: impl Network) -> Self {
        let (ids, _) = listed(&network);
        Self {
            network: Arc::new(network.valid()),
            ids: ids.into(),
            readout: None,
            in_blocks: false,
        }
    }

    /// The network, if it is an `N`.
    pub fn downcast<N: Network>(&self) -> Option<&N> {
        (&*self.network as &dyn Any).downcast_ref()
    }

    /// See [`Network::forward`].
    pub fn forward(&self, input: Tensor<2>) -> Tensor<3> {
        self.run(input, None)
    }

    /// See [`Network::forward_beside`].
    pub fn forward_beside(&self, input: Tensor<2>, others: Tensor<2>) -> Tensor<3> {
        self.run(input, Some(others))
    }

    /// Makes its passes give values in place of the module's outputs.
    pub fn with_readout(self, readout: Option<Readout>) -> Self {
        Self { readout, ..self }
    }

    /// What is done to the module's outputs, if anything.
    pub fn readout(&self) -> Option<Readout> {
        self.readout
    }

    /// Makes its passes go by [`forward_in_blocks`] if a trial shows that nothing is lost: in
    /// training, it treats each row of `inputs` numbers by itself, draws no random numbers and keeps
    /// no statistics.
    pub fn in_blocks_if_safe(self, inputs: usize, device: &Device) -> Self {
        const ROWS: usize = 16;
        let mut rng = Rng::new(0);
        let mut noise = |len: usize| upload(rng.normals(len), [len], device);
        // Weights that start at zero could hide a layer.
        let shaken = |values: Tensor<1>| noise(values.dims()[0]) * 0.1 + values;
        let parameters: Vec<_> = self.parameters().into_iter().map(shaken).collect();
        let [input, others] = [(); 2].map(|()| noise(ROWS * inputs).reshape([ROWS, inputs]));
        let trial = self.training_with(&parameters);
        let whole = trial.forward_beside(input.clone(), others);
        let halves = input.chunk(2, 0).into_iter().map(|half| trial.forward(half));
        let [whole, halves] = [whole, Tensor::cat(halves.collect(), 1)].map(download);
        let tolerance = 1e-5 * whole.iter().map(|value| value.abs()).fold(0.0, f32::max);
        let agree = whole.iter().zip(halves).all(|(one, other)| (one - other).abs() < tolerance);
        let after = trial.settled().parameters().into_iter().map(download);
        Self { in_blocks: agree && after.eq(parameters.into_iter().map(download)), ..self }
    }

    fn run(&self, input: Tensor<2>, others: Option<Tensor<2>>) -> Tensor<3> {
        let network = &self.network;
        let outputs =
            if self.in_blocks { network.run_in_blocks(input) } else { network.run(input, others) };
        self.readout.iter().fold(outputs, |outputs, readout| readout.apply(outputs))
    }

    /// The values of its parameters, outside any graph.
    pub fn parameters(&self) -> Vec<Tensor<1>> {
        listed(&*self.network).1.into_iter().map(Tensor::without_autodiff).collect()
    }

    /// The name of each parameter: the path of fields that leads to it, such as `layers.0.weight`.
    /// The names differ from each other, and do not depend on the order of the fields.
    pub fn parameter_names(&self) -> Vec<String> {
        let mut paths = vec![None::<String>; self.ids.len()];
        for (id, path) in self.network.paths() {
            let known = &mut paths[place(&self.ids, id)];
            *known = known.take().into_iter().chain([path]).min();
        }
        let mut uses = HashMap::new();
        // A module that is written by hand may not name its fields.
        let distinct =
            |path: String| match *uses.entry(path.clone()).and_modify(|n| *n += 1).or_insert(0) {
                0 => path,
                earlier => format!("{path}#{earlier}"),
            };
        paths.into_iter().flatten().map(distinct).collect()
    }

    /// A copy with other parameters, of the same number and lengths, in inference mode.
    pub fn with_parameters(&self, parameters: &[Tensor<1>]) -> Self {
        let network = self.network.replaced(&|id| parameters[place(&self.ids, id)].clone(), false);
        Self { network, ids: self.ids.clone(), ..*self }
    }

    /// Like [`with_parameters`](Self::with_parameters), in training mode: its passes record a graph.
    pub fn training_with(&self, parameters: &[Tensor<1>]) -> Self {
        let network = self.network.replaced(&|id| parameters[place(&self.ids, id)].clone(), true);
        Self { network, ids: self.ids.clone(), ..*self }
    }

    /// A copy on another device.
    pub fn to_device(&self, device: &Device) -> Self {
        let parameters = self.parameters().into_iter().map(|values| values.to_device(device));
        self.with_parameters(&parameters.collect::<Vec<_>>())
    }

    /// A copy in inference mode, which holds the running statistics that training passes gathered.
    pub fn settled(&self) -> Self {
        Self { network: self.network.settled(), ids: self.ids.clone(), ..*self }
    }

    /// Takes the gradient of each parameter out of `gradients`; `None` for one that has none.
    pub fn take_gradients(&self, gradients: &mut Gradients) -> Vec<Option<Tensor<1>>> {
        let mut sums: Vec<Option<Tensor<1>>> = vec![None; self.ids.len()];
        self.network.each_parameter(&mut |id, parameter| {
            let sum = &mut sums[place(&self.ids, id)];
            *sum = sum
                .take()
                .into_iter()
                .chain(parameter.take_gradient(gradients))
                .reduce(|a, b| a + b);
        });
        sums
    }
}

trait Erased: Any + Debug + Send + Sync {
    fn run(&self, input: Tensor<2>, others: Option<Tensor<2>>) -> Tensor<3>;
    fn run_in_blocks(&self, input: Tensor<2>) -> Tensor<3>;
    fn each_parameter(&self, visit: Visit<'_>);
    fn paths(&self) -> Vec<(ParamId, String)>;
    fn replaced(&self, replace: Replace<'_>, training: bool) -> Arc<dyn Erased>;
    fn settled(&self) -> Arc<dyn Erased>;
}

impl<N: Network> Erased for N {
    fn run(&self, input: Tensor<2>, others: Option<Tensor<2>>) -> Tensor<3> {
        match others {
            Some(others) => self.forward_beside(input, others),
            None => self.forward(input),
        }
    }

    fn run_in_blocks(&self, input: Tensor<2>) -> Tensor<3> {
        forward_in_blocks(self, input)
    }

    fn each_parameter(&self, visit: Visit<'_>) {
        self.visit(&mut Visitor(visit));
    }

    fn paths(&self) -> Vec<(ParamId, String)> {
        let mut namer = Namer::default();
        self.visit(&mut namer);
        namer.paths
    }

    fn replaced(&self, replace: Replace<'_>, training: bool) -> Arc<dyn Erased> {
        // `valid` rather than `clone`, which would share running statistics with the original.
        let network = self.valid().map(&mut Replacer(replace));
        Arc::new(if training { network.train() } else { network })
    }

    fn settled(&self) -> Arc<dyn Erased> {
        Arc::new(self.valid())
    }
}
