//! Finds the keys of a comparison such as `(a, b) => b.n - a.n || a.name.localeCompare(b.name)`.

use oxc_allocator::Allocator;
use oxc_ast::ast::*;
use oxc_parser::Parser;
use oxc_span::SourceType;

/// Reading more could cost more than the sort saves.
const LONGEST: usize = 400;

pub struct Key {
    /// The properties that lead from an item to its key. None, if it is its own key.
    pub path: Vec<String>,
    pub descending: bool,
    pub order: Order,
}

pub enum Order {
    Subtraction,
    LocaleCompare,
}

/// The key of each term that `||` joins, where it has one. `function` is source text.
pub fn keys(function: &str) -> Option<Vec<Option<Key>>> {
    let function = Some(function).filter(|text| text.len() <= LONGEST)?;
    let allocator = Allocator::new();
    let function =
        Parser::new(&allocator, function, SourceType::script()).parse_expression().ok()?;
    let (parameters, value) = parts(&function)?;
    let ([first, second], None) = (parameters.items.as_slice(), &parameters.rest) else {
        return None;
    };
    let items = Some((name(first)?, name(second)?)).filter(|(first, second)| first != second)?;
    Some(terms(value).into_iter().map(|term| key(term, items)).collect())
}

fn terms<'e, 'a>(value: &'e Expression<'a>) -> Vec<&'e Expression<'a>> {
    match value.without_parentheses() {
        Expression::LogicalExpression(either) if either.operator.is_or() => {
            [terms(&either.left), terms(&either.right)].concat()
        }
        term => vec![term],
    }
}

fn key(term: &Expression, (first, second): (&str, &str)) -> Option<Key> {
    let (left, right, order) = match term {
        Expression::BinaryExpression(it) if it.operator == BinaryOperator::Subtraction => {
            (&it.left, &it.right, Order::Subtraction)
        }
        Expression::CallExpression(call) => match (&call.callee, call.arguments.as_slice()) {
            (Expression::StaticMemberExpression(it), [other])
                if it.property.name == "localeCompare" =>
            {
                (&it.object, other.as_expression()?, Order::LocaleCompare)
            }
            _ => return None,
        },
        _ => return None,
    };
    let ((left, path), (right, other_path)) = (field(left)?, field(right)?);
    let descending = (left, right) == (second, first);
    let fits = path == other_path && (descending || (left, right) == (first, second));
    fits.then_some(Key { path, descending, order })
}

/// The parameters and the value of a function that does nothing but return.
fn parts<'f, 'a>(
    function: &'f Expression<'a>,
) -> Option<(&'f FormalParameters<'a>, &'f Expression<'a>)> {
    let (parameters, body) = match function {
        Expression::ArrowFunctionExpression(arrow) if !arrow.r#async => match &arrow.body {
            ArrowFunctionBody::FunctionBody(body) => (&arrow.params, body),
            value => return Some((&arrow.params, value.as_expression()?)),
        },
        Expression::FunctionExpression(plain) if !plain.r#async && !plain.generator => {
            (&plain.params, plain.body.as_ref()?)
        }
        _ => return None,
    };
    let [Statement::ReturnStatement(only)] = body.statements.as_slice() else { return None };
    Some((parameters, only.argument.as_ref()?))
}

fn name<'a>(parameter: &FormalParameter<'a>) -> Option<&'a str> {
    let name = parameter.pattern.get_binding_identifier()?.name.as_str();
    parameter.initializer.is_none().then_some(name)
}

/// A variable, and the fixed properties that are read from it in turn.
fn field<'a>(expression: &Expression<'a>) -> Option<(&'a str, Vec<String>)> {
    let (object, property) = match expression.without_parentheses() {
        Expression::Identifier(variable) => return Some((variable.name.as_str(), Vec::new())),
        Expression::StaticMemberExpression(it) => (&it.object, it.property.name.to_string()),
        Expression::ComputedMemberExpression(it) => match &it.expression {
            Expression::StringLiteral(key) if !key.lone_surrogates => {
                (&it.object, key.value.to_string())
            }
            Expression::NumericLiteral(index) => {
                (&it.object, index.raw?.parse::<u8>().ok()?.to_string())
            }
            _ => return None,
        },
        _ => return None,
    };
    let (variable, mut path) = field(object)?;
    path.push(property);
    Some((variable, path))
}
