//! Walking a Burn module's parameters as flat tensors.

use burn::{
    module::{ModuleMapper, ModuleVisitor, Param, ParamId},
    tensor::{Gradients, Tensor},
};

/// A parameter of any rank.
pub trait FlatParameter {
    /// It keeps its place in a graph.
    fn value(&self) -> Tensor<1>;
    fn take_gradient(&self, gradients: &mut Gradients) -> Option<Tensor<1>>;
}

impl<const D: usize> FlatParameter for Param<Tensor<D>> {
    fn value(&self) -> Tensor<1> {
        self.val().reshape([-1])
    }

    fn take_gradient(&self, gradients: &mut Gradients) -> Option<Tensor<1>> {
        Some(self.val().grad_remove(gradients)?.reshape([-1]))
    }
}

pub type Visit<'a> = &'a mut dyn FnMut(ParamId, &dyn FlatParameter);
pub type Replace<'a> = &'a dyn Fn(ParamId) -> Tensor<1>;

pub struct Visitor<'a>(pub Visit<'a>);

impl ModuleVisitor for Visitor<'_> {
    fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
        self.0(parameter.id, parameter);
    }
}

#[derive(Default)]
pub struct Namer {
    here: Vec<String>,
    pub paths: Vec<(ParamId, String)>,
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

pub struct Replacer<'a>(pub Replace<'a>);

impl ModuleMapper for Replacer<'_> {
    fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let values = self.0(parameter.id);
        parameter.map(|old| values.reshape(old.dims()))
    }
}
