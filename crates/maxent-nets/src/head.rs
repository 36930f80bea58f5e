use burn::tensor::Tensor;
use maxent_core::{ActionSpace, EnvSpec, Rng};
use maxent_ops::squashed_gaussian;
use serde::{Deserialize, Serialize};

use crate::{PolicyError, download, upload};

/// How a network's output becomes an action. The outputs of several members are averaged first.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Head {
    /// The means, then the log standard deviations, of a [`squashed_gaussian`].
    Gaussian,
    /// The tanh of the output; exploring adds Gaussian noise.
    Deterministic {
        /// The standard deviation of that noise, in policy units.
        noise: f32,
    },
    /// One score for each choice. In each part, an allowed one is drawn with probability
    /// ∝ exp(score / temperature).
    Categorical {
        /// 1 for logits, α for soft action values.
        temperature: f32,
    },
}

impl Head {
    /// The width of the output that it needs, or `None` if it cannot serve `actions`.
    pub fn output_dim(self, actions: &ActionSpace) -> Option<usize> {
        match (self, actions) {
            (Self::Gaussian, ActionSpace::Continuous(_)) => Some(2 * actions.dim()),
            (Self::Deterministic { .. }, ActionSpace::Continuous(_)) => Some(actions.dim()),
            (Self::Categorical { .. }, _) if actions.choices() > 0 => Some(actions.choices()),
            _ => None,
        }
    }

    /// The noise for one action: standard normal for each dimension, or Gumbel for each choice.
    pub fn draw_noise(actions: &ActionSpace, rng: &mut Rng) -> Vec<f32> {
        match actions {
            ActionSpace::Continuous(_) => rng.normals(actions.dim()),
            _ => (0..actions.choices()).map(|_| -(-rng.uniform().ln()).ln() as f32).collect(),
        }
    }

    /// One action in policy units for each row of a network's `output`: drawn with rows of
    /// [`draw_noise`](Self::draw_noise), or the likeliest without. The rows of raw `inputs` hold
    /// any masks.
    pub fn choose(
        self,
        spec: &EnvSpec,
        inputs: &[f32],
        output: Tensor<3>,
        noise: Option<&[f32]>,
    ) -> Result<Vec<f32>, PolicyError> {
        let [members, rows, width] = output.dims();
        let output = if members == 1 { output } else { output.mean_dim(0) }.reshape([rows, width]);
        let noise = |len: usize| noise.map_or_else(|| vec![0.0; len], <[f32]>::to_vec);
        let finite = |tensor: Tensor<2>| {
            let values = download(tensor);
            values
                .iter()
                .all(|value| value.is_finite())
                .then_some(values)
                .ok_or(PolicyError::NotFinite)
        };
        match self {
            Self::Gaussian => {
                let noise = upload(noise(rows * width / 2), [rows, width / 2], &output.device());
                finite(squashed_gaussian(output, noise).action)
            }
            Self::Deterministic { noise: deviation } => {
                let noisy = finite(output)?.into_iter().zip(noise(rows * width));
                Ok(noisy
                    .map(|(value, noise)| (value.tanh() + deviation * noise).clamp(-1.0, 1.0))
                    .collect())
            }
            Self::Categorical { temperature } => {
                let mut scores = finite(output)?;
                for (score, noise) in scores.iter_mut().zip(noise(rows * width)) {
                    *score += temperature * noise;
                }
                let mut chosen = Vec::with_capacity(rows * spec.actions.dim());
                for (scores, input) in scores.chunks(width).zip(inputs.chunks(spec.input_dim())) {
                    let mask = &input[spec.mask_columns()];
                    spec.check_mask(mask, true)
                        .map_err(|error| PolicyError::Input(error.to_string()))?;
                    chosen.extend(spec.actions.parts().map(|part| {
                        let allowed = part.clone().filter(|&at| mask.get(at) != Some(&0.0));
                        let best = allowed
                            .reduce(|best, at| if scores[at] > scores[best] { at } else { best });
                        (best.expect("the mask was checked") - part.start) as f32
                    }));
                }
                Ok(chosen)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use burn::tensor::Device;

    use super::*;

    #[test]
    fn choices_follow_the_softmax_of_the_scores() {
        let (draws, mut rng) = (20_000, Rng::new(0));
        let space = ActionSpace::Discrete(2);
        let noise: Vec<_> = (0..draws).flat_map(|_| Head::draw_noise(&space, &mut rng)).collect();
        let scores = upload([1.0, 2.0].repeat(draws), [1, draws, 2], &Device::default());
        let head = Head::Categorical { temperature: 0.5 };
        let spec = EnvSpec { state_dim: 1, goal_dim: 0, actions: space, max_steps: None };
        let choose = |noise| head.choose(&spec, &vec![0.0; draws], scores.clone(), noise).unwrap();
        let share = choose(Some(&noise)).iter().sum::<f32>() / draws as f32;
        let standard_error = (0.8808 * 0.1192 / draws as f32).sqrt();
        assert!((share - 0.8808).abs() < 4.0 * standard_error, "{share}");
        assert_eq!(choose(None), vec![1.0; draws]);
    }
}
