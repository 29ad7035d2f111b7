//! Scheduled jobs, and the log of their runs.

use headway_model::schedule::{Job, JobRun};
use headway_model::wire::{Error, json};
use headway_model::{DAY, Millis};

use crate::engine::fault::DbResult;
use crate::engine::statement::{Statement, arguments};
use crate::{Store, Tx};

pub const MAX_RUNS_PER_JOB: i64 = 2000;
const RUNS_KEPT_FOR: Millis = 7 * DAY;

impl Store {
    pub async fn job(&self, id: &str) -> Result<Option<Job>, Error> {
        self.record(job(id)).await
    }

    pub async fn jobs(&self) -> Result<Vec<Job>, Error> {
        self.records(Statement::new("SELECT record FROM cron_jobs", [])).await
    }

    /// The jobs that are due by `time`, the earliest first.
    pub async fn jobs_due(&self, time: Millis) -> Result<Vec<Job>, Error> {
        self.records(Statement::new(
            "SELECT record FROM cron_jobs WHERE due_at <= $1 ORDER BY due_at",
            arguments![time],
        ))
        .await
    }

    /// The jobs that count as running although their task has ended.
    pub async fn interrupted_jobs(&self) -> Result<Vec<Job>, Error> {
        let sql = "SELECT record FROM cron_jobs j WHERE task_id IS NOT NULL
             AND NOT EXISTS (SELECT 1 FROM task_runs t WHERE t.task_id = j.task_id AND t.status IN ('queued', 'running'))";
        self.records(Statement::new(sql, [])).await
    }

    /// The runs whose pipeline has ended since it stopped for a person.
    pub async fn runs_with_ended_pipeline(&self) -> Result<Vec<JobRun>, Error> {
        let sql = "SELECT r.record FROM cron_runs r JOIN pipeline_runs p ON p.flow_id = r.awaited_flow_id WHERE r.awaited_flow_id IS NOT NULL AND p.is_open = 0";
        self.records(Statement::new(sql, [])).await
    }

    /// Newest first.
    pub async fn job_runs(
        &self,
        job_id: &str,
        run_id: Option<&str>,
        limit: i64,
        now: Millis,
    ) -> Result<Vec<JobRun>, Error> {
        let select = Statement::new(
            "SELECT record FROM cron_runs WHERE job_id = $1 AND ended_at > $2",
            arguments![job_id, now - RUNS_KEPT_FOR],
        );
        self.records(
            select
                .and("run_id = $1", run_id)
                .push("ORDER BY ended_at DESC LIMIT $1", arguments![limit]),
        )
        .await
    }
}

impl Tx {
    pub async fn job(&mut self, id: &str) -> DbResult<Option<Job>> {
        self.record(job(id)).await
    }

    /// Whether an earlier run's pipeline waits at a gate, or has gone on from one.
    pub async fn has_open_run(&mut self, job_id: &str) -> DbResult<bool> {
        let sql = "SELECT COUNT(*) FROM cron_runs r JOIN flow_runs f ON f.flow_id = r.awaited_flow_id
             WHERE r.awaited_flow_id IS NOT NULL AND r.job_id = $1 AND f.status IN ('queued', 'running', 'waiting')";
        Ok(self.count(Statement::new(sql, arguments![job_id])).await? > 0)
    }

    pub async fn count_jobs(&mut self) -> DbResult<i64> {
        self.count(Statement::new("SELECT COUNT(*) FROM cron_jobs", [])).await
    }

    pub fn save_job(&mut self, job: &Job) {
        let task_id = job.state.running.as_ref().map(|running| &running.task_id);
        self.change(
            "INSERT INTO cron_jobs (job_id, due_at, task_id, record) VALUES ($1, $2, $3, $4) ON CONFLICT (job_id) DO UPDATE SET due_at = $2, task_id = $3, record = $4",
            arguments![&job.id, job.state.next_run_at_ms.filter(|_| task_id.is_none()), task_id, json::encode(job)],
        );
    }

    /// Its runs stay until their own time is up.
    pub fn delete_job(&mut self, id: &str) {
        self.change("DELETE FROM cron_jobs WHERE job_id = $1", arguments![id]);
    }

    pub async fn job_run(
        &mut self,
        run_id: &str,
        awaits_pipeline: bool,
    ) -> DbResult<Option<JobRun>> {
        let select =
            Statement::new("SELECT record FROM cron_runs WHERE run_id = $1", arguments![run_id]);
        self.record(
            select.push(if awaits_pipeline { "AND awaited_flow_id IS NOT NULL" } else { "" }, []),
        )
        .await
    }

    /// Also drops the entries that are too old or too many.
    pub fn save_job_run(&mut self, run: &JobRun, awaits_pipeline: bool) {
        self.change(
            "INSERT INTO cron_runs (run_id, job_id, ended_at, awaited_flow_id, record) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (run_id) DO UPDATE SET awaited_flow_id = $4, record = $5",
            arguments![&run.run_id, &run.job_id, run.ts, run.flow_id.as_ref().filter(|_| awaits_pipeline), json::encode(run)],
        );
        self.change(
            "DELETE FROM cron_runs WHERE ended_at <= $1 AND awaited_flow_id IS NULL",
            arguments![self.now - RUNS_KEPT_FOR],
        );
        self.change(
            "DELETE FROM cron_runs WHERE job_id = $1 AND awaited_flow_id IS NULL
             AND ended_at <= (SELECT ended_at FROM cron_runs WHERE job_id = $1 ORDER BY ended_at DESC LIMIT 1 OFFSET $2)",
            arguments![&run.job_id, MAX_RUNS_PER_JOB],
        );
    }
}

fn job(id: &str) -> Statement {
    Statement::new("SELECT record FROM cron_jobs WHERE job_id = $1", arguments![id])
}
