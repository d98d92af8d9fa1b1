//! The rules for one tool. The strictest wins: a denial, then a question, then a plain yes.

use std::{ops::Range, sync::Arc};

use anyhow::Result;
use toml::Spanned;

use super::{Allowed, Grants, condition::Condition};
use crate::{
    config::{Approval, CallerName, Config, ToolConfig},
    text::toml_key,
    tool::{Arguments, Caller, Callers, Schema, SourceKind, Tool},
};

#[derive(Default)]
pub(crate) struct Rules {
    callers: Option<(Callers, Line)>,
    deny_if: Option<(Condition, Line)>,
    ask_if: Option<(Condition, Line)>,
    max_calls: Option<(u64, Line)>,
    /// The rule that makes every call ask.
    always_ask: Option<Line>,
}

/// A rule as the operator wrote it, and where.
#[derive(Clone)]
struct Line {
    rule: String,
    place: String,
}

/// What the thread brings to a decision.
pub(crate) struct Circumstances<'a> {
    pub user: Option<&'a str>,
    /// A private source, other than the tool's own, whose output the thread has had.
    pub private_source: Option<&'a str>,
}

/// Why a call is denied, for each audience.
pub(crate) struct Refusal {
    pub for_model: String,
    /// For the audit log. It holds no argument value.
    pub rule: String,
    /// For the operator: the line that would allow the call.
    pub cure: Option<String>,
}

/// Why a call needs approval.
pub(crate) struct Question {
    pub rule: String,
    /// The line that would let it run unasked.
    pub cure: String,
}

impl Line {
    fn cure(&self) -> String {
        format!("change `{}` at {}", self.rule, self.place)
    }

    fn refusal(&self, for_model: String) -> Refusal {
        Refusal { for_model, rule: self.rule.clone(), cure: Some(self.cure()) }
    }

    fn question(&self) -> Question {
        Question { rule: self.rule.clone(), cure: self.cure() }
    }
}

impl Rules {
    /// `server` is the name and default of the MCP server that the tool is from.
    pub fn new(
        config: &Config,
        tool: &ToolConfig,
        arguments: &Schema,
        server: Option<(&str, Option<Approval>)>,
    ) -> Result<Self> {
        let line = |rule: String, span: Range<usize>| Line { rule, place: config.locate(span) };
        let condition = |name: &str, source: &Spanned<String>| {
            let condition =
                Condition::compile(source.get_ref(), arguments.value()).map_err(|why| {
                    let cure = "write CEL over `args` and `user`, such as `args.amount > 100`";
                    config.error_at(source.span(), &format!("cannot read `{name}`: {why}"), cure)
                })?;
            anyhow::Ok((condition, line(format!("{name} = {:?}", source.get_ref()), source.span())))
        };
        let always = || r#"approval = "always""#.to_owned();
        Ok(Self {
            callers: tool.callers.as_ref().map(|names| {
                let callers = Callers {
                    direct: names.get_ref().contains(&CallerName::Direct),
                    programmatic: names.get_ref().contains(&CallerName::Programmatic),
                };
                (callers, line(format!("callers = {:?}", callers.names()), names.span()))
            }),
            deny_if: tool.deny_if.as_ref().map(|cel| condition("deny_if", cel)).transpose()?,
            ask_if: tool.ask_if.as_ref().map(|cel| condition("ask_if", cel)).transpose()?,
            max_calls: tool.max_calls.as_ref().map(|most| {
                (*most.get_ref(), line(format!("max_calls = {}", most.get_ref()), most.span()))
            }),
            always_ask: match (&tool.approval, server) {
                (Some(approval), _) => (*approval.get_ref() == Approval::Always)
                    .then(|| line(always(), approval.span())),
                (None, Some((name, None | Some(Approval::Always)))) => {
                    let place = format!("`[mcp.{}]`, where it is the default", toml_key(name));
                    Some(Line { rule: always(), place })
                }
                (None, _) => None,
            },
        })
    }

    /// Those of the `declared` callers that the configuration allows too.
    pub fn narrow(&self, declared: Callers) -> Callers {
        let configured = self.callers.as_ref().map_or(Callers::ANY, |(callers, _)| *callers);
        Callers {
            direct: declared.direct && configured.direct,
            programmatic: declared.programmatic && configured.programmatic,
        }
    }

    /// The rules, for a person.
    pub fn describe(&self, grants: &Grants) -> Vec<String> {
        let conditions = self.deny_if.iter().chain(&self.ask_if).map(|(_, line)| line);
        let lines = conditions.chain(&self.always_ask).chain(self.max_calls.iter().map(|m| &m.1));
        let leak = grants.could_leak().then(|| match grants.holds_private_data() {
            true => "every call asks, since it holds private data and can reach any host".into(),
            false => "it asks once the thread has private data from elsewhere, since it can reach any host".into(),
        });
        lines.map(|line| line.rule.clone()).chain(leak).collect()
    }

    pub fn check_caller(&self, tool: &Tool, caller: Caller) -> Result<(), Refusal> {
        if tool.spec.callers.allow(caller) {
            return Ok(());
        }
        let for_model = match caller {
            Caller::Direct => format!("`{}` can only be called from a program", tool.spec.name),
            Caller::Program(_) => format!("`{}` cannot be called from a program", tool.spec.name),
        };
        Err(match &self.callers {
            Some((callers, line)) if !callers.allow(caller) => line.refusal(for_model),
            _ => Refusal {
                for_model,
                rule: "the callers that the plugin declares".into(),
                cure: None,
            },
        })
    }

    pub fn counts_calls(&self) -> bool {
        self.max_calls.is_some()
    }

    pub fn check_count(&self, calls_so_far: u64) -> Result<(), Refusal> {
        match &self.max_calls {
            Some((most, line)) if calls_so_far >= *most => Err(line.refusal(format!(
                "this run has reached the tool's limit (`{}`); go on with what you have",
                line.rule
            ))),
            _ => Ok(()),
        }
    }

    /// The call with its grants, and the questions that a person must first say yes to.
    pub fn decide(
        &self,
        tool: &Arc<Tool>,
        grants: &Arc<Grants>,
        arguments: Arguments,
        circumstances: &Circumstances<'_>,
    ) -> Result<(Allowed, Vec<Question>), Refusal> {
        let holds = |(condition, line): &(Condition, Line)| {
            condition.holds(arguments.value(), circumstances.user).map_err(|why| {
                line.refusal(format!(
                    "the rule `{}` cannot judge these arguments: {why}",
                    line.rule
                ))
            })
        };
        if let Some(rule @ (_, line)) = &self.deny_if
            && holds(rule)?
        {
            return Err(line.refusal(format!("the rule `{}` forbids this call", line.rule)));
        }
        let mut questions = Vec::from_iter(self.always_ask.iter().map(Line::question));
        if let Some(rule @ (_, line)) = &self.ask_if
            && holds(rule)?
        {
            questions.push(line.question());
        }
        questions.extend(leak_question(tool, grants, circumstances));
        let allowed = Allowed::new(tool, grants, arguments, circumstances.user);
        let rule = "a narrowed folder takes one plain name";
        let refusal = |for_model| Refusal { for_model, rule: rule.into(), cure: None };
        Ok((allowed.map_err(refusal)?, questions))
    }
}

/// Stops a poisoned document from mailing data out.
fn leak_question(tool: &Tool, grants: &Grants, thread: &Circumstances<'_>) -> Option<Question> {
    if !grants.could_leak() {
        return None;
    }
    let rule = if grants.holds_private_data() {
        "it holds private data and can reach any host".into()
    } else {
        let source = thread.private_source?;
        format!("it can reach any host, and this thread has private data from `{source}`")
    };
    let table = if tool.source.kind == SourceKind::Mcp { "mcp" } else { "plugins" };
    let name = toml_key(&tool.source.name);
    Some(Question {
        rule,
        cure: format!("add `trust_with_private_data = true` to `[{table}.{name}]`"),
    })
}
