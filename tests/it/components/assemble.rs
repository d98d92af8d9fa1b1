//! Small components, assembled from text.

/// A component around `body`, which may use a core instance `$core` with a memory, an allocator,
/// `echo` (a list or string back unchanged), `seven` and `nothing`.
pub fn component(body: &str) -> Vec<u8> {
    wat::parse_str(format!(
        r#"(component
            (core module $code
                (memory (export "memory") 64)
                (global $free (mut i32) (i32.const 8))
                (func (export "realloc") (param i32 i32 i32 i32) (result i32)
                    (global.get $free)
                    (global.set $free (i32.and (i32.const -8)
                        (i32.add (global.get $free) (i32.add (local.get 3) (i32.const 7))))))
                (func (export "echo") (param i32 i32) (result i32)
                    (i32.store (i32.const 0) (local.get 0))
                    (i32.store (i32.const 4) (local.get 1))
                    (i32.const 0))
                (func (export "seven") (result i32) (i32.const 7))
                (func (export "nothing")))
            (core instance $core (instantiate $code))
            (alias core export $core "memory" (core memory $memory))
            (alias core export $core "realloc" (core func $realloc))
            (alias core export $core "echo" (core func $echo))
            (alias core export $core "seven" (core func $seven))
            (alias core export $core "nothing" (core func $nothing))
            {body})"#
    ))
    .unwrap()
}

/// Exports `name: func(values: list<element>) -> list<element>`. A list crosses as a pointer and
/// a length whatever it holds, so one core function echoes every type.
pub fn echo(name: &str, element: &str) -> String {
    format!(
        r#"(func (export "{name}") (param "values" (list {element})) (result (list {element}))
            (canon lift (core func $echo) (memory $memory) (realloc $realloc)))"#
    )
}

/// Exports `name: func() -> u32`, which gives 7.
pub fn seven(name: &str) -> String {
    format!(r#"(func (export "{name}") (result u32) (canon lift (core func $seven)))"#)
}

/// Exports an interface whose functions each give 7.
pub fn interface(name: &str, functions: &[&str]) -> String {
    let id = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let exports = functions.iter().map(|name| format!(r#"(export "{name}" (func ${id}))"#));
    format!(
        r#"(func ${id} (result u32) (canon lift (core func $seven)))
        (instance ${id} {})
        (export "{name}" (instance ${id}))"#,
        exports.collect::<String>()
    )
}

/// Defines and exports a type, as records, variants, enums and flags must be. It is then `$name`.
pub fn named(name: &str, definition: &str) -> String {
    format!(r#"(type ${name}-own {definition}) (export ${name} "{name}" (type ${name}-own))"#)
}

/// Adds a `package-docs` section, as `wit-docs-inject` does.
pub fn with_docs(mut component: Vec<u8>, section: &[u8]) -> Vec<u8> {
    use wasm_encoder::{ComponentSection, CustomSection};
    CustomSection { name: "package-docs".into(), data: section.into() }
        .append_to_component(&mut component);
    component
}
