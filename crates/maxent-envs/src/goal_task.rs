/// Makes a task of a struct that holds a `$world`: a table or a maze.
macro_rules! goal_task {
    ($task:ident, $world:ident, $layout:ident) => {
        impl Default for $task {
            fn default() -> Self {
                Self($world::new(&$layout, 0))
            }
        }

        impl Env for $task {
            fn spec(&self) -> EnvSpec {
                self.0.spec()
            }

            fn set_time_limit(&mut self, steps: usize) -> Result<bool, EnvError> {
                self.0.clock.set_limit(steps)
            }

            fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
                let clock = self.0.clock.restarted();
                self.0 = $world::new(&$layout, seed);
                self.0.clock = clock;
                Ok(self.0.observe())
            }

            fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
                self.0.step(action)
            }

            fn goal_rule(&mut self) -> Option<&mut dyn GoalRule> {
                Some(&mut self.0.reward)
            }

            fn draw(&self) -> Vec<Shape> {
                self.0.draw()
            }
        }
    };
}

pub(crate) use goal_task;
