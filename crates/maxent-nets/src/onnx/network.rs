//! The built-in network, as a policy or as critics.

use maxent_loss::{CriticMix, ValueHead};
use maxent_ops::Block;

use super::graph::Builder;
use crate::{AnyNetwork, DenseStack, PolicyError, Readout, download};

impl Builder {
    /// Its members' outputs, mixed.
    pub fn network(
        &mut self,
        network: &AnyNetwork,
        mix: CriticMix,
        features: &str,
    ) -> Result<String, PolicyError> {
        let stack = network.downcast::<DenseStack>().ok_or(PolicyError::CustomNetwork)?;
        let (blueprint, weights) = (stack.blueprint(), download(stack.weights()));
        let statistics = stack.statistics().map(download).unwrap_or_default();
        let mut members = Vec::new();
        for (member, weights) in weights.chunks(blueprint.weights_per_member()).enumerate() {
            let statistics = &statistics[member * blueprint.statistics_per_member()..];
            let mut values = features.to_owned();
            for placed in blueprint.placed() {
                let parts = placed.parts().map(|part| (weights, part));
                let parts = parts.chain(placed.statistics().map(|part| (statistics, part)));
                let parts = parts.map(|(all, part)| self.floats(&part.shape, &all[part.range]));
                let inputs: Vec<_> = [values].into_iter().chain(parts).collect();
                let operator = match placed.block {
                    Block::Linear(_) => "Gemm",
                    Block::LayerNorm => "LayerNormalization",
                    Block::BatchNorm => "BatchNormalization",
                    Block::Activation(activation) => activation.onnx_operator(),
                };
                values =
                    self.node(operator, &Vec::from_iter(inputs.iter().map(String::as_str)), &[]);
            }
            if let Some(readout) = network.readout() {
                values = self.readout(values, readout, blueprint.outputs());
            }
            members.push(values);
        }
        let operator = if mix == CriticMix::Min { "Min" } else { "Mean" };
        Ok(self.node(operator, &Vec::from_iter(members.iter().map(String::as_str)), &[]))
    }

    fn readout(&mut self, mut values: String, readout: Readout, outputs: usize) -> String {
        if let ValueHead::Categorical(support) = readout.head {
            let logits = self.reshaped(&values, &[outputs / support.atoms, support.atoms]);
            let probabilities = self.node("Softmax", &[&logits], &[]);
            let atoms = self.floats(&[support.atoms], &Vec::from_iter(support.values()));
            values = self.node("MatMul", &[&probabilities, &atoms], &[]);
        }
        self.elementwise(values, &[("Mul", &[readout.scale]), ("Add", &[readout.offset])])
    }
}
