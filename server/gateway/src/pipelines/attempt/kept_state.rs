//! The stages that keep a value in the store.

use headway_model::flow::MAX_VALUE_BYTES;
use headway_pipeline_language::Json;
use headway_pipeline_language::stages::StateKey;
use headway_store::KeptState;

use super::Work;

const FOLDER_VARIABLE: &str = "LOBSTER_STATE_DIR";
const MAX_FOLDER_BYTES: usize = 1024;

impl Work<'_> {
    pub(super) async fn get_state(&self, key: &StateKey) -> Result<Json, String> {
        let kept = self
            .gateway
            .store
            .pipeline_state(&self.stored_key(key)?)
            .await
            .map_err(|it| it.message)?;
        Ok(value_of(kept.map(|kept| kept.value)))
    }

    /// Returns the value before, and this one.
    pub(super) async fn set_state(
        &self,
        key: &StateKey,
        stage: usize,
        value: Json,
    ) -> Result<(Json, Json), String> {
        let (stored_key, text) = (self.stored_key(key)?, value.encode());
        if text.len() > MAX_VALUE_BYTES {
            return Err(format!("The value for {} exceeds {MAX_VALUE_BYTES} bytes.", key.written));
        }
        let writer = format!("{}:{stage}", self.attempt.step_key);
        let before = self.gateway.write_until_stored(async move |_, tx| {
            let kept = tx.pipeline_state(&stored_key).await?;
            let before =
                kept.and_then(|it| if it.writer == writer { it.before } else { Some(it.value) });
            tx.save_pipeline_state(
                &stored_key,
                &KeptState { value: text, writer, before: before.clone() },
            );
            Ok(before)
        });
        Ok((value_of(before.await.map_err(|it| it.message)?), value))
    }

    pub(super) async fn diff_last(
        &self,
        key: &StateKey,
        stage: usize,
        value: Json,
    ) -> Result<Json, String> {
        let (before, after) = self.set_state(key, stage, value).await?;
        Ok(Json::object([
            ("kind", Json::Text("diff.last".to_owned())),
            ("key", Json::Text(key.written.clone())),
            ("changed", Json::Bool(before != Json::of(&after))),
            ("before", before),
            ("after", after),
        ]))
    }

    /// A file that gives its state a folder of its own in Lobster keeps it apart here too.
    fn stored_key(&self, key: &StateKey) -> Result<String, String> {
        let (env, _) = self.attempt.surroundings.fill(&self.attempt.values)?;
        match env.into_iter().rfind(|(name, _)| name == FOLDER_VARIABLE).map(|(_, folder)| folder) {
            Some(folder) if folder.len() > MAX_FOLDER_BYTES || folder.contains('\0') => Err(
                format!("{FOLDER_VARIABLE} must be a path of at most {MAX_FOLDER_BYTES} bytes."),
            ),
            folder => Ok(format!("{}/{}", folder.unwrap_or_default(), key.stored)),
        }
    }
}

fn value_of(text: Option<String>) -> Json {
    text.as_deref().and_then(Json::parse).unwrap_or(Json::Null)
}
