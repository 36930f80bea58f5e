use std::{any::Any, collections::HashMap, fmt::Debug, sync::Arc};

use burn::{
    module::{Module, ModuleMapper, ModuleVisitor, Param, ParamId},
    tensor::{Device, Gradients, Tensor},
};

use crate::Readout;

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

/// A [`Network`] of any type, seen as a list of flat parameters.
///
/// The list is in the order of the module's fields. A parameter that is shared appears once, and
/// running statistics count as parameters.
#[derive(Clone, Debug)]
pub struct AnyNetwork {
    network: Arc<dyn Erased>,
    ids: Arc<[ParamId]>,
    readout: Option<Readout>,
}

impl AnyNetwork {
    /// Takes `network` in inference mode.
    pub fn new(network: impl Network) -> Self {
        let mut ids = Vec::new();
        network.each_parameter(&mut |id, _| {
            if !ids.contains(&id) {
                ids.push(id);
            }
        });
        Self { network: Arc::new(network.valid()), ids: ids.into(), readout: None }
    }

    /// The network, if it is an `N`.
    pub fn downcast<N: Network>(&self) -> Option<&N> {
        (&*self.network as &dyn Any).downcast_ref()
    }

    /// See [`Network::forward`].
    pub fn forward(&self, input: Tensor<2>) -> Tensor<3> {
        self.read(self.network.run(input, None))
    }

    /// See [`Network::forward_beside`].
    pub fn forward_beside(&self, input: Tensor<2>, others: Tensor<2>) -> Tensor<3> {
        self.read(self.network.run(input, Some(others)))
    }

    /// Makes its passes give values in place of the module's outputs.
    pub fn with_readout(self, readout: Option<Readout>) -> Self {
        Self { readout, ..self }
    }

    /// What is done to the module's outputs, if anything.
    pub fn readout(&self) -> Option<Readout> {
        self.readout
    }

    fn read(&self, outputs: Tensor<3>) -> Tensor<3> {
        self.readout.iter().fold(outputs, |outputs, readout| readout.apply(outputs))
    }

    /// The values of its parameters, outside any graph.
    pub fn parameters(&self) -> Vec<Tensor<1>> {
        let mut values = vec![None; self.ids.len()];
        self.network.each_parameter(&mut |id, parameter| {
            values[self.index(id)].get_or_insert_with(|| parameter.value());
        });
        values.into_iter().flatten().collect()
    }

    /// The name of each parameter: the path of fields that leads to it, such as `layers.0.weight`.
    /// The names differ from each other, and do not depend on the order of the fields.
    pub fn parameter_names(&self) -> Vec<String> {
        let mut paths = vec![None::<String>; self.ids.len()];
        for (id, path) in self.network.paths() {
            let known = &mut paths[self.index(id)];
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
        let network = self.network.replaced(&|id| parameters[self.index(id)].clone(), false);
        Self { network, ids: self.ids.clone(), ..*self }
    }

    /// Like [`with_parameters`](Self::with_parameters), in training mode: its passes record a graph.
    pub fn training_with(&self, parameters: &[Tensor<1>]) -> Self {
        let network = self.network.replaced(&|id| parameters[self.index(id)].clone(), true);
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
            let sum = &mut sums[self.index(id)];
            *sum = sum
                .take()
                .into_iter()
                .chain(parameter.take_gradient(gradients))
                .reduce(|a, b| a + b);
        });
        sums
    }

    fn index(&self, id: ParamId) -> usize {
        self.ids.iter().position(|known| *known == id).expect("a module keeps its parameters' ids")
    }
}

/// A parameter of any rank.
trait FlatParameter {
    fn value(&self) -> Tensor<1>;
    fn take_gradient(&self, gradients: &mut Gradients) -> Option<Tensor<1>>;
}

impl<const D: usize> FlatParameter for Param<Tensor<D>> {
    fn value(&self) -> Tensor<1> {
        self.val().without_autodiff().reshape([-1])
    }

    fn take_gradient(&self, gradients: &mut Gradients) -> Option<Tensor<1>> {
        Some(self.val().grad_remove(gradients)?.reshape([-1]))
    }
}

type Visit<'a> = &'a mut dyn FnMut(ParamId, &dyn FlatParameter);
type Replace<'a> = &'a dyn Fn(ParamId) -> Tensor<1>;

trait Erased: Any + Debug + Send + Sync {
    fn run(&self, input: Tensor<2>, others: Option<Tensor<2>>) -> Tensor<3>;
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

struct Visitor<'a>(Visit<'a>);

impl ModuleVisitor for Visitor<'_> {
    fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
        self.0(parameter.id, parameter);
    }
}

#[derive(Default)]
struct Namer {
    here: Vec<String>,
    paths: Vec<(ParamId, String)>,
}

impl ModuleVisitor for Namer {
    fn enter_module(&mut self, name: &str, _: &str) {
        self.here.push(name.into());
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.here.pop();
    }

    fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
        self.paths.push((parameter.id, self.here.join(".")));
    }
}

struct Replacer<'a>(Replace<'a>);

impl ModuleMapper for Replacer<'_> {
    fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let values = self.0(parameter.id);
        parameter.map(|old| values.reshape(old.dims()))
    }
}
