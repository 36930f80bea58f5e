//! Logs, statistics and HTML reports of maxent runs.
