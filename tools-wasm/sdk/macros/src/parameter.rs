//! One parameter of a tool's function, as a field of its arguments.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Attribute, Error, FnArg, GenericArgument, Ident, Pat, PathArguments, Type};

pub struct Parameter {
    pub name: Ident,
    /// The type that JSON is read into: `String` for a `&str`.
    pub owned: TokenStream,
    passing: Passing,
    attributes: Vec<Attribute>,
}

enum Passing {
    Moved,
    Borrowed,
    OptionBorrowed,
}

impl Parameter {
    /// Takes the attributes that belong on the field, which Rust refuses on a parameter.
    pub fn take(argument: &mut FnArg) -> syn::Result<Self> {
        let FnArg::Typed(typed) = argument else {
            return Err(Error::new_spanned(argument, "a tool is a free function, with no `self`"));
        };
        let name = match &*typed.pat {
            Pat::Ident(pattern) => pattern.ident.clone(),
            Pat::Struct(_) => format_ident!("arguments"),
            other => return Err(Error::new_spanned(other, "give this parameter a name")),
        };
        let for_field = |attribute: &mut Attribute| {
            ["doc", "serde", "schemars"].iter().any(|name| attribute.path().is_ident(name))
        };
        let attributes = typed.attrs.extract_if(.., for_field).collect();
        let (owned, passing) = match (&*typed.ty, inside_option(&typed.ty)) {
            (Type::Reference(reference), _) => (owner_of(&reference.elem), Passing::Borrowed),
            (_, Some(Type::Reference(reference))) => {
                let owner = owner_of(&reference.elem);
                (quote!(Option<#owner>), Passing::OptionBorrowed)
            }
            (moved, _) => (quote!(#moved), Passing::Moved),
        };
        Ok(Self { name, owned, passing, attributes })
    }

    pub fn field(&self) -> TokenStream {
        let Self { name, owned, attributes, .. } = self;
        quote!(#(#attributes)* #name: #owned)
    }

    /// The expression that passes this field of `arguments` to the function.
    pub fn value(&self, arguments: &TokenStream) -> TokenStream {
        let name = &self.name;
        match self.passing {
            Passing::Moved => quote!(#arguments.#name),
            Passing::Borrowed => quote!(&#arguments.#name),
            Passing::OptionBorrowed => {
                quote!(#arguments.#name.as_ref().map(::core::borrow::Borrow::borrow))
            }
        }
    }
}

fn owner_of(borrowed: &Type) -> TokenStream {
    match borrowed {
        Type::Path(path) if path.path.is_ident("str") => quote!(::std::string::String),
        Type::Slice(slice) => {
            let element = &slice.elem;
            quote!(::std::vec::Vec<#element>)
        }
        sized => quote!(#sized),
    }
}

fn inside_option(outer: &Type) -> Option<&Type> {
    let Type::Path(path) = outer else { return None };
    let last = path.path.segments.last().filter(|last| last.ident == "Option")?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    match arguments.args.first()? {
        GenericArgument::Type(inner) => Some(inner),
        _ => None,
    }
}
