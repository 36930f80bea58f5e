//! Keeping the policy that has done best in an evaluation.

use maxent_nets::{DenseStack, Policy};
use serde::{Deserialize, Serialize};

use crate::{Evaluation, TrainError, Trainer, evaluate::Plan};

#[derive(Clone, Serialize, Deserialize)]
pub struct Best {
    /// As its file holds it.
    #[serde(with = "serde_bytes")]
    policy: Vec<u8>,
    /// `None` once the run is evaluated in another way.
    pub evaluation: Option<Evaluation>,
}

impl Trainer {
    /// The policy with the most successes in one of the run's evaluations and, among those, the
    /// highest return. `None` before the first evaluation.
    pub fn best_policy(&self) -> Result<Option<Policy>, TrainError> {
        let own = Some(self.learner().policy_network())
            .filter(|network| network.downcast::<DenseStack>().is_none());
        let open = |bytes| Policy::from_bytes(bytes, own, &self.device);
        Ok(self.best_policy_bytes().map(open).transpose()?)
    }

    /// The [best policy](Self::best_policy) as its file holds it.
    pub fn best_policy_bytes(&self) -> Option<&[u8]> {
        self.progress.best.as_ref().map(|best| &*best.policy)
    }

    /// Keeps the `present` policy unless an earlier one beats its `evaluation`. At the end of a run,
    /// one that was judged on fewer episodes is first evaluated again, by the `whole` plan.
    pub(super) fn keep_best(
        &mut self,
        present: &Policy,
        evaluation: &Evaluation,
        whole: Option<&Plan>,
    ) -> Result<(), TrainError> {
        let mut rival = self.progress.best.as_ref().and_then(|best| best.evaluation.clone());
        rival.take_if(|rival| whole.is_some() && rival.episodes < evaluation.episodes);
        if rival.is_none()
            && let Some(policy) = self.best_policy()?
        {
            let plan = whole.cloned().unwrap_or_else(|| self.plan().on_the_way(&self.config));
            rival = Some(self.evaluate_by(&plan, &policy)?);
        }
        match (rival, &mut self.progress.best) {
            (Some(rival), Some(best)) if rival.beats(evaluation, self.config.eval.success) => {
                best.evaluation = Some(rival);
            }
            _ => {
                let (policy, evaluation) = (present.to_bytes(), Some(evaluation.clone()));
                self.progress.best = Some(Best { policy, evaluation });
            }
        }
        Ok(())
    }
}
