//! Decides what a run talks to: a service, or a replay.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Result, ensure};
use parking_lot::Mutex;

use super::{
    Parts,
    credential::{Credential, Environment},
};
use crate::{
    config::{ModelConfig, ProgramMode, Vendor},
    error::usage,
    journal::Setup,
    net, program,
    responses::{Client, Dialect, Endpoint, Feature, Recorder, Replay, Socket},
};

/// Choices that take the place of the configuration's and the environment's.
#[derive(Debug, Clone, Default)]
pub struct ModelOptions {
    /// The service's URL.
    pub endpoint: Option<String>,
    /// The model, or on Azure the deployment.
    pub name: Option<String>,
    /// Where programs run.
    pub programs: Option<ProgramMode>,
    /// Uses the service's WebSocket mode, whatever the configuration says.
    pub websocket: bool,
    /// A file to save the model's side in.
    pub record: Option<PathBuf>,
    /// A file to play back in place of a service.
    pub replay: Option<PathBuf>,
}

/// A model to run against. Its clones share connections, and their place in a replay.
#[derive(Clone, Default)]
pub struct Model(pub(super) Arc<Shared>);

#[derive(Default)]
pub(super) struct Shared {
    options: ModelOptions,
    pub replay: Option<Mutex<Replay>>,
    pub recorder: Option<Mutex<Recorder>>,
    known: Mutex<Option<Known>>,
}

/// What is kept of the service that was last used.
struct Known {
    address: (url::Url, Option<String>),
    http: reqwest::Client,
    refused: Vec<Feature>,
}

/// What one run talks to.
pub(super) struct Link {
    pub model: Model,
    /// None in a replay.
    pub client: Option<Client>,
    pub vendor: Option<Vendor>,
    /// As in [`Setup::programs`].
    pub programs: ProgramMode,
    /// What this service has been found not to take.
    pub refused: Vec<Feature>,
}

impl Model {
    /// Reads the replay, if there is one. Nothing is sent until a run needs it.
    pub fn new(options: ModelOptions) -> Result<Self> {
        let replay = options.replay.as_deref().map(Replay::open).transpose()?.map(Mutex::new);
        let recorder = options.record.as_deref().map(Recorder::open).transpose()?.map(Mutex::new);
        Ok(Self(Arc::new(Shared { options, replay, recorder, known: Mutex::default() })))
    }

    /// Another model at the same service. A replay has only the one.
    pub(crate) fn named(&self, name: &str) -> Self {
        if self.0.replay.is_some() {
            return self.clone();
        }
        let options = ModelOptions { name: Some(name.into()), ..self.0.options.clone() };
        Self(Arc::new(Shared { options, ..Shared::default() }))
    }

    /// In a replay, goes forward to where `prompt` is next expected.
    pub(crate) fn skip_replay_to(&self, prompt: &str) {
        self.0.replay.iter().for_each(|replay| replay.lock().skip_to(prompt));
    }

    fn uses_websocket(&self, parts: &Parts) -> bool {
        self.0.options.websocket || parts.config.model.websocket
    }

    /// A resumed run prefers the thread's `earlier` choices to the configuration's, and any other
    /// falls back on them.
    pub(super) fn link(
        &self,
        parts: &Parts,
        earlier: Option<&Setup>,
        resuming: bool,
    ) -> Result<Link> {
        let (options, config) = (&self.0.options, &parts.config.model);
        let preferred = earlier.filter(|_| resuming);
        let programs = options.programs.or(preferred.map(|s| s.programs)).or(config.programs);
        if let Some(replay) = &self.0.replay {
            let programs = programs.filter(|mode| *mode != ProgramMode::Auto);
            let programs = programs.unwrap_or_else(|| mode_of(&replay.lock()));
            let refused = Vec::new();
            return Ok(Link { model: self.clone(), client: None, vendor: None, programs, refused });
        }
        let environment = Environment(&|name| std::env::var(name).ok());
        let endpoint = self.endpoint(config, environment, earlier, resuming)?;
        let same_place = earlier.filter(|setup| setup.endpoint == Some(endpoint.to_string()));
        let name = (options.name.clone())
            .or_else(|| same_place.filter(|_| resuming)?.model.clone())
            .or_else(|| config.name.clone())
            .or_else(|| endpoint.deployment.clone());
        // A stored agent brings its own, unless one is named outright.
        let usual = || environment.model(&endpoint).or_else(|| earlier?.model.clone());
        let name = if config.agent.is_some() { name } else { name.or_else(usual) };
        ensure!(
            config.agent.is_none() || config.tools.is_empty(),
            usage(
                "a stored agent is sent no `[[model.tools]]`",
                "add those tools to the agent itself, and remove them here",
            )
        );
        ensure!(
            name.is_some() || config.agent.is_some(),
            usage(
                format!("no model is named for {endpoint}"),
                "pass --model NAME (on Azure, the deployment's name), or set `[model] name`",
            )
        );
        let vendor = endpoint.vendor().or(config.vendor);
        let (http, refused) = self.connection(parts, &endpoint, &name)?;
        let programs = match programs
            .or(same_place.map(|s| s.programs))
            .unwrap_or(ProgramMode::Auto)
        {
            // A stored agent has its own tools, and may be set up for hosted programs.
            _ if config.agent.is_some() => ProgramMode::Hosted,
            ProgramMode::Auto if vendor.is_none() || refused.contains(&Feature::HostedPrograms) => {
                ProgramMode::Local
            }
            mode => mode,
        };
        let credential = Credential::new(&endpoint, config, environment, parts.secrets.clone())?;
        let (credential, config) = (Box::new(credential), parts.config.clone());
        let socket = self.uses_websocket(parts).then(Socket::default);
        let client = Some(Client { http, endpoint, model: name, credential, config, socket });
        Ok(Link { model: self.clone(), client, vendor, programs, refused })
    }

    fn endpoint(
        &self,
        config: &ModelConfig,
        environment: Environment,
        earlier: Option<&Setup>,
        resuming: bool,
    ) -> Result<Endpoint> {
        let parse = |text: &str| {
            let family = environment.family(&Endpoint::parse(text, false)?);
            let vendor = config.vendor.or(family.map(|family| family.vendor));
            Endpoint::parse(text, vendor == Some(Vendor::Azure))
        };
        let usual = config.endpoint.clone().or_else(|| environment.endpoint());
        let own = earlier.and_then(|setup| setup.endpoint.as_deref());
        // A thread does not keep a query that might be secret, so the usual spelling may say more.
        let is_usual =
            |own: &str| usual.iter().any(|u| parse(u).is_ok_and(|u| u.to_string() == own));
        let preferred = own.filter(|own| resuming && !is_usual(own));
        let text = self.0.options.endpoint.as_deref().or(preferred).or(usual.as_deref()).or(own);
        let endpoint = parse(text.ok_or_else(|| {
            let cure = "pass --endpoint URL and --model NAME, set AZURE_OPENAI_ENDPOINT or \
                        OPENAI_API_KEY, or play a recorded run with --replay FILE";
            usage("no model endpoint is set", cure)
        })?)?;
        if endpoint.url.scheme() == "http" && !net::is_loopback(&endpoint.url) && !config.allow_http
        {
            let cure = "use https, or set `allow_http = true` under `[model]`";
            return Err(usage(format!("{endpoint} is neither encrypted nor on loopback"), cure));
        }
        if endpoint.is_agent() && config.agent.is_none() {
            let cure = "name it under `[model.agent]`";
            return Err(usage(
                format!("{endpoint} is a stored agent, with tools of its own"),
                cure,
            ));
        }
        Ok(endpoint)
    }

    fn connection(
        &self,
        parts: &Parts,
        endpoint: &Endpoint,
        name: &Option<String>,
    ) -> Result<(reqwest::Client, Vec<Feature>)> {
        let (address, mut known) = ((endpoint.url.clone(), name.clone()), self.0.known.lock());
        if let Some(known) = known.as_ref().filter(|known| known.address == address) {
            return Ok((known.http.clone(), known.refused.clone()));
        }
        let builder = parts.network.client(&endpoint.url)?;
        // Only an HTTP/1.1 connection can become a WebSocket.
        let builder = if self.uses_websocket(parts) { builder.http1_only() } else { builder };
        let http = builder.connect_timeout(std::time::Duration::from_secs(10)).build()?;
        *known = Some(Known { address, http: http.clone(), refused: Vec::new() });
        Ok((http, Vec::new()))
    }
}

/// Local mode also plays hosted programs, so it is right for a file that holds both kinds.
fn mode_of(replay: &Replay) -> ProgramMode {
    let local = replay.holds(|item| item.is("name", program::TOOL_NAME));
    let hosted = !local && replay.holds(|item| item.is("type", "program"));
    if hosted { ProgramMode::Hosted } else { ProgramMode::Local }
}

impl Link {
    pub fn service(&self) -> Result<&Client> {
        self.client.as_ref().ok_or_else(|| usage("a replay has no service", "leave out --replay"))
    }

    pub fn endpoint(&self) -> Option<String> {
        self.client.as_ref().map(|client| client.endpoint.to_string())
    }

    pub fn name(&self) -> Option<&str> {
        self.client.as_ref()?.model.as_deref()
    }

    pub fn takes(&self, feature: Feature) -> bool {
        !self.refused.contains(&feature)
    }

    /// None if the service takes no strict schemas.
    pub fn dialect(&self) -> Option<Dialect> {
        let dialect =
            if self.vendor == Some(Vendor::Azure) { Dialect::AZURE } else { Dialect::OPENAI };
        self.takes(Feature::StrictSchemas).then_some(dialect)
    }

    /// Spares later runs from finding out again, once a request without those features has worked.
    pub fn share_refusals(&self) {
        let (Some(client), Some(known)) = (&self.client, &mut *self.model.0.known.lock()) else {
            return;
        };
        if known.address.0 == client.endpoint.url && known.address.1 == client.model {
            known.refused.clone_from(&self.refused);
            // That may have been the fault of one run's own schema.
            known.refused.retain(|feature| *feature != Feature::StrictSchemas);
        }
    }
}
