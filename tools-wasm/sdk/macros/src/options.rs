//! What stands between the brackets of `#[tool(...)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, ExprArray, LitStr, Token, meta::ParseNestedMeta};

const NEEDS_USAGE: &str = "write one `needs(...)` for each need: `folder[ = \"/data\"][, write]`, \
    `http[ = \"https://host\"][, methods = [\"POST\"]]`, `env = \"NAME\"` or \
    `secret = \"https://host\"`, with an optional `reason = \"...\"`";

#[derive(Default)]
pub struct Options {
    pub name: Option<String>,
    pub callers: Option<TokenStream>,
    pub needs: Vec<TokenStream>,
}

impl Options {
    pub fn parse(&mut self, meta: ParseNestedMeta) -> syn::Result<()> {
        match key(&meta).as_str() {
            "name" => self.name = Some(text(&meta)?.value()),
            "callers" => self.callers = Some(callers(&text(&meta)?)?),
            "needs" => self.needs.push(need(&meta)?),
            _ => return Err(meta.error("expected `name`, `callers` or `needs`")),
        }
        Ok(())
    }
}

fn callers(callers: &LitStr) -> syn::Result<TokenStream> {
    match callers.value().as_str() {
        "direct" => Ok(quote!(Direct)),
        "programmatic" => Ok(quote!(Programmatic)),
        _ => Err(Error::new_spanned(callers, "expected \"direct\" or \"programmatic\"")),
    }
}

fn need(meta: &ParseNestedMeta) -> syn::Result<TokenStream> {
    let mut kinds = Vec::new();
    let (mut write, mut methods, mut reason) = (false, None::<ExprArray>, String::new());
    meta.parse_nested_meta(|part| {
        match key(&part).as_str() {
            "write" => write = true,
            "methods" => methods = Some(part.value()?.parse()?),
            "reason" => reason = text(&part)?.value(),
            kind => {
                let target = part.input.peek(Token![=]).then(|| text(&part)).transpose()?;
                kinds.push((kind.to_owned(), target));
            }
        }
        Ok(())
    })?;
    let [(kind, target)] = kinds.as_slice() else { return Err(meta.error(NEEDS_USAGE)) };
    let optional = target.as_ref().map_or(quote!(None), |target| quote!(Some(#target)));
    let access = match (kind.as_str(), target, write, methods) {
        ("folder", _, _, None) => quote!(Folder { at: #optional, write: #write }),
        ("http", _, false, methods) => {
            let methods = methods.map_or(quote!([]), |methods| quote!(#methods));
            quote!(Http { origin: #optional, methods: &#methods })
        }
        ("env", Some(name), false, None) => quote!(Env(#name)),
        ("secret", Some(origin), false, None) => quote!(Secret(#origin)),
        _ => return Err(meta.error(NEEDS_USAGE)),
    };
    Ok(quote!(__ptc::Need { access: __ptc::Access::#access, reason: #reason }))
}

fn key(meta: &ParseNestedMeta) -> String {
    meta.path.get_ident().map(ToString::to_string).unwrap_or_default()
}

fn text(meta: &ParseNestedMeta) -> syn::Result<LitStr> {
    meta.value()?.parse()
}
