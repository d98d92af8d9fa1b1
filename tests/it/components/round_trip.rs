//! Values of random WIT types cross into a real component and come back unchanged.

use std::collections::BTreeSet;

use proptest::{
    collection::vec,
    num, option,
    prelude::*,
    sample::{select, subsequence},
    strategy::{Union, ValueTree},
    test_runner::TestRunner,
};
use ptc_host::{Host, State};
use serde_json::{Value, json};

use super::assemble::{component, echo, named};
use crate::support::Project;

const TYPES: usize = 120;
const CALLS_PER_TYPE: usize = 4;
const SCALARS: [&str; 13] =
    ["bool", "u8", "u16", "u32", "u64", "s8", "s16", "s32", "s64", "f32", "f64", "char", "string"];
const MEMBERS: [&str; 4] = ["first", "second-one", "HTTP-code", "tag"];

#[derive(Debug, Clone)]
enum Wit {
    Scalar(&'static str),
    Enum,
    Flags,
    List(Box<Wit>),
    Option(Box<Wit>),
    Tuple(Vec<Wit>),
    Record(Vec<Wit>),
    Variant(Vec<Option<Wit>>),
    Result(Box<[Option<Wit>; 2]>),
}

fn types() -> impl Strategy<Value = Wit> {
    let scalar = select(&SCALARS[..]).prop_map(Wit::Scalar);
    let leaf = prop_oneof![6 => scalar, 1 => Just(Wit::Enum), 1 => Just(Wit::Flags)];
    leaf.prop_recursive(4, 24, 3, |inner| {
        let payload = || option::weighted(0.7, inner.clone());
        prop_oneof![
            inner.clone().prop_map(|ty| Wit::List(ty.into())),
            inner.clone().prop_map(|ty| Wit::Option(ty.into())),
            inner.clone().prop_map(|ty| Wit::Option(Wit::Option(ty.into()).into())),
            vec(inner.clone(), 1..4).prop_map(Wit::Tuple),
            vec(inner.clone(), 1..=MEMBERS.len()).prop_map(Wit::Record),
            vec(payload(), 1..=MEMBERS.len()).prop_map(Wit::Variant),
            [payload(), payload()].prop_map(|cases| Wit::Result(cases.into())),
        ]
    })
}

/// The definitions of a component's types.
#[derive(Default)]
struct Definitions {
    text: Vec<String>,
    kinds: BTreeSet<&'static str>,
}

impl Definitions {
    /// How to refer to `ty`.
    fn define(&mut self, ty: &Wit) -> String {
        let names = MEMBERS.map(|name| format!("{name:?}"));
        let (kind, parts): (_, Vec<String>) = match ty {
            Wit::Scalar(name) => {
                self.kinds.insert(name);
                return name.to_string();
            }
            Wit::Enum => ("enum", names.into()),
            Wit::Flags => ("flags", names.into()),
            Wit::List(ty) => ("list", vec![self.define(ty)]),
            Wit::Option(ty) => ("option", vec![self.define(ty)]),
            Wit::Tuple(types) => ("tuple", types.iter().map(|ty| self.define(ty)).collect()),
            Wit::Record(types) => {
                let field = |(name, ty)| format!("(field {name} {})", self.define(ty));
                ("record", names.iter().zip(types).map(field).collect())
            }
            Wit::Variant(types) => {
                let case = |(name, ty)| format!("(case {name} {})", self.payload(ty));
                ("variant", names.iter().zip(types).map(case).collect())
            }
            Wit::Result(cases) => {
                let error = cases[1].as_ref().map(|ty| format!("(error {})", self.define(ty)));
                ("result", vec![self.payload(&cases[0]), error.unwrap_or_default()])
            }
        };
        self.kinds.insert(kind);
        let name = format!("t{}", self.text.len());
        self.text.push(named(&name, &format!("({kind} {})", parts.join(" "))));
        format!("${name}")
    }

    fn payload(&mut self, ty: &Option<Wit>) -> String {
        ty.as_ref().map(|ty| self.define(ty)).unwrap_or_default()
    }
}

fn values(ty: &Wit) -> BoxedStrategy<Value> {
    let all = |types: &[Wit]| types.iter().map(values).collect::<Vec<_>>();
    match ty {
        Wit::Scalar(name) => scalars(name),
        Wit::Enum => select(&MEMBERS[..]).prop_map_into().boxed(),
        Wit::Flags => subsequence(&MEMBERS[..], 0..=MEMBERS.len()).prop_map_into().boxed(),
        Wit::List(ty) => vec(values(ty), 0..4).prop_map_into().boxed(),
        Wit::Tuple(types) => all(types).prop_map_into().boxed(),
        Wit::Record(types) => {
            let keys = || MEMBERS.iter().map(|name| name.replace('-', "_"));
            all(types).prop_map(move |values| keys().zip(values).collect()).boxed()
        }
        Wit::Option(ty) => {
            let nested = matches!(**ty, Wit::Option(_));
            let some = values(ty).prop_map(move |v| if nested { json!({"some": v}) } else { v });
            option::of(some).prop_map_into().boxed()
        }
        Wit::Variant(types) => {
            Union::new(MEMBERS.into_iter().zip(types).map(|(tag, ty)| match ty {
                Some(ty) => values(ty).prop_map(move |val| json!({"tag": tag, "val": val})).boxed(),
                None => Just(json!({"tag": tag})).boxed(),
            }))
            .boxed()
        }
        Wit::Result(cases) => {
            Union::new(["ok", "err"].into_iter().zip(&**cases).map(|(key, ty)| {
                let payload = ty.as_ref().map_or(Just(Value::Null).boxed(), values);
                payload.prop_map(move |value| json!({key: value}))
            }))
            .boxed()
        }
    }
}

fn scalars(name: &str) -> BoxedStrategy<Value> {
    macro_rules! with_extremes {
        ($ty:ty, $others:expr) => {
            prop_oneof![Just(<$ty>::MIN), Just(<$ty>::MAX), $others]
                // Through text, so that an `f32` keeps its shortest spelling.
                .prop_map(|n| serde_json::from_str(&serde_json::to_string(&n).unwrap()).unwrap())
                .boxed()
        };
    }
    match name {
        "bool" => any::<bool>().prop_map_into().boxed(),
        "u8" => with_extremes!(u8, num::u8::ANY),
        "u16" => with_extremes!(u16, num::u16::ANY),
        "u32" => with_extremes!(u32, num::u32::ANY),
        "u64" => with_extremes!(u64, num::u64::ANY),
        "s8" => with_extremes!(i8, num::i8::ANY),
        "s16" => with_extremes!(i16, num::i16::ANY),
        "s32" => with_extremes!(i32, num::i32::ANY),
        "s64" => with_extremes!(i64, num::i64::ANY),
        "f32" => with_extremes!(f32, any::<f32>()),
        "f64" => with_extremes!(f64, any::<f64>()),
        "char" => any::<char>().prop_map(|c| json!(c)).boxed(),
        _ => vec(any::<char>(), 0..8).prop_map(|text| String::from_iter(text).into()).boxed(),
    }
}

#[tokio::test]
async fn every_type_comes_back_unchanged_and_fits_its_schemas() {
    let mut runner = TestRunner::deterministic();
    let types = vec(types(), TYPES).new_tree(&mut runner).unwrap().current();
    let mut definitions = Definitions::default();
    let echoes = types.iter().enumerate();
    let echoes: String =
        echoes.map(|(n, ty)| echo(&format!("f{n}"), &definitions.define(ty))).collect();
    assert_eq!(definitions.kinds.len(), SCALARS.len() + 8, "{:?}", definitions.kinds);

    let project =
        Project::new().file("echo.wasm", component(&(definitions.text.concat() + &echoes)));
    let builder = Host::builder().tools(project.path("echo.wasm")).state(State::None);
    let host = builder.build().await.unwrap();
    let specs: Vec<_> = host.tools().collect();
    assert_eq!(specs.len(), TYPES);

    for (n, ty) in types.iter().enumerate() {
        let spec = specs.iter().find(|spec| spec.name == format!("f{n}")).unwrap();
        let input = jsonschema::validator_for(spec.input.value()).unwrap();
        let output = jsonschema::validator_for(spec.output.as_ref().unwrap().value()).unwrap();
        for _ in 0..CALLS_PER_TYPE {
            let sent = vec(values(ty), 8).new_tree(&mut runner).unwrap().current();
            let arguments = json!({"values": sent});
            assert!(input.is_valid(&arguments), "{ty:?}: {arguments}");

            let outcome = host.call(&spec.name, &arguments.to_string()).await.unwrap();
            let returned: Value =
                outcome.unwrap_or_else(|e| panic!("{ty:?}: {e}")).parse().unwrap();

            assert_eq!(returned, json!({"result": sent}), "{ty:?}");
            assert!(output.is_valid(&returned), "{ty:?}: {returned}");
        }
    }
}
