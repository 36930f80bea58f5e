//! From flags to what the library is asked for.

use std::{fmt::Display, path::PathBuf};

use anyhow::{Context, Result};
use maxent::{
    Request,
    run::{Base, best_policy_file},
};

use crate::args::{EvalArgs, PolicyArgs, ResumeArgs, SettingsArgs};

impl SettingsArgs {
    pub fn request(&self) -> Result<Request> {
        let mut request = for_task(&self.task).base(Base::of(self.paper, self.textbook)?);
        request = self.config.iter().try_fold(request, Request::file)?;
        request = self.from.iter().fold(request, Request::from_run);
        for (key, value) in [
            ("demos", &self.demos),
            ("algo", &self.algo),
            ("replay", &self.replay),
            ("her.strategy", &self.her),
            ("steps", &self.steps),
            ("until_success", &self.until_success),
            ("until_return", &self.until_return),
            ("seed", &self.seed),
            ("hidden", &self.hidden),
            ("batch", &self.batch),
            ("lr", &self.lr),
            ("gamma", &self.gamma),
            ("updates_per_step", &self.updates_per_step),
        ] {
            request = with(request, key, value);
        }
        with_changes(with(request, "device", &self.device), &self.set)
    }
}

impl ResumeArgs {
    pub fn request(&self) -> Result<Request> {
        let request = with(Request::default(), "steps", &self.steps);
        with_changes(with(request, "device", &self.device), &self.set)
    }
}

impl EvalArgs {
    pub fn request(&self) -> Result<Request> {
        let request = with(for_task(&self.task), "eval.episodes", &self.episodes);
        let request = with(request, "eval.stochastic", &self.stochastic.then_some(true));
        with_changes(with(request, "seed", &self.seed), &self.set)
    }
}

impl PolicyArgs {
    pub fn path(&self) -> Result<PathBuf> {
        if self.best { best_policy_file(&self.dir) } else { Ok(self.dir.clone()) }
    }
}

/// Adds what `--set` was given.
pub fn with_changes(request: Request, changes: &[String]) -> Result<Request> {
    changes.iter().try_fold(request, |request, change| {
        let (key, value) = change
            .split_once('=')
            .with_context(|| format!("--set takes KEY=VALUE, not `{change}`"))?;
        Ok(request.set(key, value))
    })
}

fn for_task(name: &Option<String>) -> Request {
    name.as_ref().map_or_else(Request::default, Request::task)
}

fn with(request: Request, key: &str, value: &Option<impl Display>) -> Request {
    value.iter().fold(request, |request, value| request.set(key, value))
}
