//! The `#[tool]` attribute. Use it through `ptc-tool`, which documents it.

mod options;
mod parameter;

use proc_macro::TokenStream;
use quote::quote;
use syn::{Attribute, Error, ItemFn, Meta, ReturnType, ext::IdentExt, parse_macro_input};

use crate::{options::Options, parameter::Parameter};

#[proc_macro_attribute]
pub fn tool(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut options = Options::default();
    let parser = syn::meta::parser(|meta| options.parse(meta));
    parse_macro_input!(arguments with parser);
    let mut function = parse_macro_input!(item as ItemFn);
    let registration = register(&mut function, options).unwrap_or_else(Error::into_compile_error);
    quote!(#function #registration).into()
}

fn register(function: &mut ItemFn, options: Options) -> syn::Result<proc_macro2::TokenStream> {
    let signature = &mut function.sig;
    let parameters: Vec<_> =
        signature.inputs.iter_mut().map(Parameter::take).collect::<syn::Result<_>>()?;
    let ident = &signature.ident;
    if let Some(keyword) = signature.asyncness {
        return Err(Error::new_spanned(keyword, "a tool cannot be async: its calls just block"));
    }
    if !signature.generics.params.is_empty() {
        return Err(Error::new_spanned(&signature.generics, "a tool cannot be generic"));
    }
    let docs = doc_lines(&function.attrs);
    if docs.is_empty() {
        return Err(Error::new_spanned(ident, "add a doc comment: the model knows a tool by it"));
    }

    let Options { name, callers, needs } = options;
    let name = name.unwrap_or_else(|| ident.unraw().to_string());
    let callers = callers.unwrap_or_else(|| quote!(Any));
    let returned = match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, returned) => quote!(#returned),
    };
    let fields = parameters.iter().map(Parameter::field);
    let values = parameters.iter().map(|parameter| parameter.value(&quote!(__arguments)));
    let (read, input_schema) = match parameters.as_slice() {
        [Parameter { name, owned, .. }] => (
            quote!(__ptc::read_lone::<#owned, _>(__json, |#name| __Arguments { #name })),
            quote!(__ptc::lone_input_schema::<#owned, __Arguments>),
        ),
        _ => (quote!(__ptc::read(__json)), quote!(__ptc::input_schema::<__Arguments>)),
    };

    Ok(quote! {
        const _: () = {
            use ::ptc_tool::__private::{self as __ptc, Infallible as _};

            #[derive(__ptc::serde::Deserialize, __ptc::schemars::JsonSchema)]
            #[serde(crate = "::ptc_tool::__private::serde", deny_unknown_fields)]
            #[schemars(crate = "::ptc_tool::__private::schemars")]
            struct __Arguments { #(#fields,)* }

            __ptc::inventory::submit!(__ptc::Tool {
                name: #name,
                docs: concat!(#(#docs, "\n"),*),
                callers: __ptc::Callers::#callers,
                needs: &[#(#needs),*],
                input_schema: #input_schema,
                output_schema: <__ptc::Returns<#returned>>::schema,
                run: |__json| {
                    let __arguments: __Arguments = #read?;
                    <__ptc::Returns<#returned>>::write(#ident(#(#values),*))
                },
            });
        };
    })
}

fn doc_lines(attributes: &[Attribute]) -> Vec<&syn::Expr> {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => Some(&pair.value),
        _ => None,
    });
    lines.collect()
}
