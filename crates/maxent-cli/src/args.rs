//! The commands and their flags.

use std::{num::NonZero, path::PathBuf, time::Duration};

use clap::{Args, Parser, Subcommand};
use maxent::{
    Backend,
    run::{DEFAULT_SUCCESS_RATE, Shard},
    tabular::SolveConfig,
};

/// Maximum-entropy and multi-goal reinforcement learning.
#[derive(Parser)]
#[command(name = "maxent", version, allow_negative_numbers = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub machine: MachineArgs,
}

#[derive(Args)]
#[command(next_help_heading = "This machine")]
pub struct MachineArgs {
    /// The most CPU threads to use; results do not depend on it [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<NonZero<usize>>,
    /// How long a Gymnasium task may take over a step [default: 120]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds, env = "MAXENT_STEP_TIMEOUT")]
    pub step_timeout: Option<Duration>,
    /// The GPU for --device wgpu: a number or part of a name from `maxent adapters` [default: the best]
    #[arg(long, global = true, value_name = "NAME", env = "MAXENT_ADAPTER")]
    pub adapter: Option<String>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Train a policy on a task
    Train(TrainArgs),
    /// Go on with a run from its checkpoint
    Resume(ResumeArgs),
    /// Evaluate a run's policy
    Eval(EvalArgs),
    /// Write a run's policy as an ONNX model
    Export(ExportArgs),
    /// Find the exact soft values and policy of a finite MDP
    Solve(SolveArgs),
    /// Look for mistakes in a task
    Check {
        /// A built-in name, gym:ID or gym:module:ID
        task: String,
        /// An argument or a wrapper for it, as in --set env.kwargs.g=5
        #[arg(long, value_name = "KEY=VALUE")]
        set: Vec<String>,
    },
    /// Install Gymnasium and its robots in a Python of our own, for the gym: tasks
    Setup,
    /// Run every combination of the tasks, variants and seeds in a file, and compare them
    Study(StudyArgs),
    /// Write the HTML report of one run, or a comparison of several
    Report(ReportArgs),
    /// List the built-in tasks, and the Gymnasium tasks that have presets
    Tasks,
    /// List the GPUs that --adapter can choose
    Adapters,
    /// Print the settings that `train` would use, as TOML
    Preset(SettingsArgs),
}

/// Later sources win: the preset or --from, then --config, then the named flags, then --set.
#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct SettingsArgs {
    /// A built-in name (see `maxent tasks`), gym:ID or gym:module:ID [default: the one that --config or --from names]
    #[arg(required_unless_present_any = ["config", "from"])]
    pub task: Option<String>,
    /// The learner
    #[arg(long, value_name = "sac|ddpg|soft-q")]
    pub algo: Option<String>,
    /// How replay picks steps
    #[arg(long, value_name = "uniform|mep|per|mep-per")]
    pub replay: Option<String>,
    /// Where hindsight goals come from
    #[arg(long, value_name = "future|final|episode|none")]
    pub her: Option<String>,
    /// The budget of environment steps
    #[arg(long, value_name = "N")]
    pub steps: Option<String>,
    /// Stop once an evaluation reaches this success rate, from 0 to 1
    #[arg(long, value_name = "RATE")]
    pub until_success: Option<String>,
    /// Stop once an evaluation reaches this mean return
    #[arg(long, value_name = "RETURN")]
    pub until_return: Option<String>,
    /// The source of all randomness
    #[arg(long, value_name = "N")]
    pub seed: Option<String>,
    /// Where the networks run [default: cpu]
    #[arg(long, value_name = "cpu|ndarray|wgpu")]
    pub device: Option<Backend>,
    /// The widths of the hidden layers
    #[arg(long, value_name = "256,256")]
    pub hidden: Option<String>,
    /// Samples in each update
    #[arg(long, value_name = "N")]
    pub batch: Option<String>,
    /// The learning rate
    #[arg(long, value_name = "X")]
    pub lr: Option<String>,
    /// The discount
    #[arg(long, value_name = "X")]
    pub gamma: Option<String>,
    /// Updates for each environment step
    #[arg(long, value_name = "X")]
    pub updates_per_step: Option<String>,
    /// Start from the MEP paper's settings in place of ours
    #[arg(long)]
    pub paper: bool,
    /// Start from SAC as Stable-Baselines3 has it
    #[arg(long)]
    pub textbook: bool,
    /// Start from the networks and the settings of a trained run, in its task or a changed one
    #[arg(long, value_name = "RUN")]
    pub from: Option<PathBuf>,
    /// Also learn from the episodes of a Minari dataset: its directory, or its local id
    #[arg(long, value_name = "DATASET")]
    pub demos: Option<String>,
    /// A TOML file of settings, such as another run's config.toml
    #[arg(long, value_name = "FILE.toml")]
    pub config: Option<PathBuf>,
    /// Any other setting, as in --set tau=0.02 or --set env.kwargs.g=5; `maxent preset TASK` lists them
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}

#[derive(Args)]
pub struct RunArgs {
    /// Seconds between checkpoints [default: 60, or more where saving is slow]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub checkpoint_every: Option<Duration>,
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct TrainArgs {
    #[command(flatten)]
    pub settings: SettingsArgs,
    /// The run's directory [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub run: RunArgs,
}

#[derive(Args)]
pub struct ResumeArgs {
    /// The run's directory
    pub dir: PathBuf,
    /// A new budget of steps, counted from the start of the run
    #[arg(long, value_name = "TOTAL")]
    pub steps: Option<String>,
    /// Another value for a setting that may change, as in --set lr=3e-4
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Where the networks run [default: where they last did]
    #[arg(long, value_name = "cpu|ndarray|wgpu")]
    pub device: Option<Backend>,
    #[command(flatten)]
    pub run: RunArgs,
}

#[derive(Args)]
pub struct PolicyArgs {
    /// The run's directory, or a policy file in it
    pub dir: PathBuf,
    /// Take the run's best policy, in place of its last
    #[arg(long)]
    pub best: bool,
}

#[derive(Args)]
pub struct EvalArgs {
    #[command(flatten)]
    pub policy: PolicyArgs,
    /// Another task with the same spaces [default: the run's]
    #[arg(long, value_name = "TASK")]
    pub task: Option<String>,
    /// A change to the task, as in --set env.kwargs.g=5
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Also record the first episodes, or all of --episodes, and show them in the run's report
    #[arg(long, value_name = "FILE.mp4|webm|gif")]
    pub video: Option<PathBuf>,
    /// Also write the episodes as a Minari dataset, in this new directory
    #[arg(long, value_name = "DATASET")]
    pub record: Option<PathBuf>,
    /// How many episodes [default: as in the run]
    #[arg(long, value_name = "N")]
    pub episodes: Option<usize>,
    /// Picks the episodes [default: the run's seed, and so the episodes that it was evaluated on]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Draw each action from the policy, in place of the likeliest
    #[arg(long)]
    pub stochastic: bool,
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct ExportArgs {
    #[command(flatten)]
    pub policy: PolicyArgs,
    /// The file to write
    #[arg(long, value_name = "FILE")]
    pub onnx: PathBuf,
    /// One input for each field of the observation, in place of the flat one
    #[arg(long)]
    pub named_inputs: bool,
    /// Also give the distribution of the action
    #[arg(long)]
    pub distribution: bool,
    /// Also give the critics' values
    #[arg(long)]
    pub values: bool,
    /// Draw each action from the policy, in place of the likeliest
    #[arg(long)]
    pub stochastic: bool,
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct SolveArgs {
    /// frozen-lake, cliff-walk, gym:ID or a JSON file
    pub mdp: String,
    /// The temperature; 0 gives ordinary value iteration
    #[arg(long, value_name = "X")]
    pub alpha: f64,
    /// The discount
    #[arg(long, value_name = "X")]
    pub gamma: f64,
    /// Decide at t = 0 to T only, with a policy for each step
    #[arg(long, value_name = "T")]
    pub horizon: Option<usize>,
    /// The relative error to prove
    #[arg(long, value_name = "X", default_value_t = SolveConfig::DEFAULT_TOLERANCE)]
    pub tolerance: f64,
    /// Draw a grid's values and policy
    #[arg(long, value_name = "FILE")]
    pub svg: Option<PathBuf>,
    /// Print the solution as one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct StudyArgs {
    /// The study's TOML file
    pub file: PathBuf,
    /// Do only the I-th of N equal shares of the runs, with I from 0 to N − 1
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// The study's directory [default: runs/ and the file's name]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub struct ReportArgs {
    /// Run directories, or directories that hold them
    #[arg(required = true, value_name = "DIR")]
    pub dirs: Vec<PathBuf>,
    /// The page to write [default: report.html in a single DIR, else ./comparison.html]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// The success rate to which a comparison counts steps and time
    #[arg(long, value_name = "RATE", default_value_t = DEFAULT_SUCCESS_RATE)]
    pub success_rate: f64,
}

fn seconds(text: &str) -> anyhow::Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}
