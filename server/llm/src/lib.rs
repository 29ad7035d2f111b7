//! One streamed request to a model's API, with timeouts and retries. Nothing here knows a session
//! or the store.

mod apis;
mod endpoint;
mod failure;
mod messages;
mod reply;
mod stream;

use headway_system::clock::Clock;
use parking_lot::Mutex;

use self::apis::{Asking, Quirk};
pub use self::endpoint::{Api, Effort, Endpoint, ListedModel, ModelName};
pub use self::failure::LlmError;
pub use self::messages::{Definition, Entry, Request, Thoughts};
use self::reply::Gathered;
pub use self::reply::Reply;

pub struct Llm<'a> {
    pub name: &'a ModelName,
    endpoint: Endpoint<'a>,
    clock: &'a Clock,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    pub effort: Option<Effort>,
    /// What the service has refused so far, so that later requests are not refused for it too.
    quirks: Mutex<Vec<Quirk>>,
}

impl<'a> Llm<'a> {
    pub fn new(name: &'a ModelName, endpoint: Endpoint<'a>, clock: &'a Clock) -> Self {
        let (max_tokens, quirks) = (endpoint.max_tokens, Mutex::default());
        Self { name, endpoint, clock, temperature: None, max_tokens, effort: None, quirks }
    }

    /// Tries again only while nothing of a reply has arrived, so that no text is shown twice.
    pub async fn ask(
        &self,
        request: Request<'_>,
        mut on_text: impl FnMut(&str) + Send,
    ) -> Result<Reply, LlmError> {
        let (dialect, mut attempts) = (self.endpoint.api.dialect(), 0);
        loop {
            let asking =
                Asking { llm: self, request: &request, quirks: self.quirks.lock().clone() };
            let (outgoing, mut gathered) = (dialect.outgoing(&asking), Gathered::default());
            let failure = match stream::read(&self.endpoint, &outgoing, &mut gathered, &mut on_text)
                .await
            {
                Ok(()) => {
                    // llama.cpp calls such a response completed.
                    let used = gathered.usage.output_tokens;
                    gathered.is_cut_off |= self.max_tokens.is_some_and(|it| used == u64::from(it));
                    return Ok(gathered.into_reply(dialect, self.name, outgoing.binding));
                }
                Err(failure) => failure,
            };
            let quirk = failure.refusal().and_then(|words| dialect.quirk_in(&asking, &words));
            match (
                quirk.filter(|quirk| !asking.has(*quirk)),
                failure.retry_delay(attempts + 1, self.clock.now()),
            ) {
                _ if gathered.size() > 0 => {}
                (Some(quirk), _) => {
                    self.quirks.lock().push(quirk);
                    continue;
                }
                (None, Some(delay)) => {
                    attempts += 1;
                    self.clock.sleep(delay).await;
                    continue;
                }
                (None, None) => {}
            }
            return Err(
                failure.into_error(&format!("The model {}", self.name), self.endpoint.api_key)
            );
        }
    }
}
