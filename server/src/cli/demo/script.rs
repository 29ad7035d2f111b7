//! Two scripts, reported as `headway run` would: one that has failed, and one that is under way.

use headway_client::Client;
use headway_model::card::{Amount, Bar};
use headway_model::outside::{Identity, JobReport, Output};
use headway_model::session::{RunState, Source};
use headway_model::wire::Error;
use headway_model::wire::methods::{Origin, SyncJob};
use headway_model::{MINUTE, Millis};
use headway_system::clock;

const STEPS: u32 = 20_000;
const STEPS_PER_EPOCH: u32 = 4_000;
const STEPS_PER_LINE: u32 = 10;
const CAUSE: &str = "OSError: [Errno 28] No space left on device";
const TRACEBACK: &str = r#"Traceback (most recent call last):
  File "export_features.py", line 88, in <module>
    export(shards, args.out)
  File "export_features.py", line 61, in export
    table.write_parquet(out / f"shard-{number:04}.parquet")"#;

pub async fn report_failure(client: &mut Client) -> Result<(), Error> {
    let now = clock::now();
    let job = JobReport {
        reason: Some("Exit code 1".to_owned()),
        cause: Some(CAUSE.to_owned()),
        bar: Some(bar("Shards · 212/340".to_owned(), 212, 340)),
        ended_at: Some(now - 9 * MINUTE),
        ..JobReport::new("export-1".to_owned(), RunState::Failed, now - 50 * MINUTE)
    };
    let lines: Vec<_> = (200..=212).map(|shard| format!("Wrote shard {shard}/340\n")).collect();
    let output = Output { stdout: lines.concat(), stderr: format!("{TRACEBACK}\n{CAUSE}\n") };
    report(client, "export-features", "python export_features.py --full", job, Some(output)).await
}

pub struct Training {
    started_at: Millis,
    step: u32,
}

impl Training {
    pub fn begin() -> Self {
        // One short of a line, so that the first report has output.
        Self { started_at: clock::now() - 174 * MINUTE, step: 10_439 }
    }

    pub async fn tick(&mut self, client: &mut Client) -> Result<(), Error> {
        if self.step == STEPS {
            return Ok(());
        }
        self.step += 1;
        let step = self.step;
        let state = if step == STEPS { RunState::Done } else { RunState::Running };
        let label = format!("Epoch {}/{}", step.div_ceil(STEPS_PER_EPOCH), STEPS / STEPS_PER_EPOCH);
        let job = JobReport {
            activity: Some(log_line(step - step % STEPS_PER_LINE)),
            bar: Some(bar(label, step, STEPS)),
            ..JobReport::new("train-1".to_owned(), state, self.started_at)
        };
        let output = step.is_multiple_of(STEPS_PER_LINE).then(|| Output {
            stdout: (0..30)
                .rev()
                .map(|back| log_line(step - back * STEPS_PER_LINE) + "\n")
                .collect(),
            stderr: String::new(),
        });
        report(client, "train", "python train.py --config large.yaml", job, output).await
    }
}

fn log_line(step: u32) -> String {
    let loss = 22.0 / f64::from(step).sqrt() + f64::from(step).sin() / 250.0;
    format!("step {step}  loss {loss:.4}  lr 3.0e-4")
}

fn bar(label: String, value: u32, max: u32) -> Bar {
    Bar { label, amount: Some(Amount { value: value.into(), max: max.into() }) }
}

async fn report(
    client: &mut Client,
    key: &str,
    command: &str,
    job: JobReport,
    output: Option<Output>,
) -> Result<(), Error> {
    let folder = Some("~/src/ranker".to_owned());
    let report = SyncJob {
        session_key: format!("run:{key}"),
        sent_at: clock::now(),
        origin: Some(Origin { source: Source::Cli, label: None, folder }),
        identity: Some(Identity {
            title: Some(command.to_owned()),
            project: Some("ranker".to_owned()),
            branch: Some("main".to_owned()),
            host: Some(super::HOST.to_owned()),
            ..Identity::default()
        }),
        job: Some(job),
        output,
        ..SyncJob::default()
    };
    client.sync_job(report).await.map(drop)
}
