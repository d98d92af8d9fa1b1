//! Recognises a comparison that subtracts one field of two items, such as `(a, b) => b.n - a.n`.

use oxc_allocator::Allocator;
use oxc_ast::ast::*;
use oxc_parser::Parser;
use oxc_span::SourceType;

/// Reading more could cost more than the sort saves.
const LONGEST: usize = 400;

pub struct Subtraction {
    /// The properties that lead from an item to its number. None, if it is the number.
    pub path: Vec<String>,
    pub descending: bool,
    /// Whether `||` leads on to more, which decides between equals.
    pub breaks_ties: bool,
}

/// `function` is source text.
pub fn subtraction(function: &str) -> Option<Subtraction> {
    let (function, allocator) =
        ((function.len() <= LONGEST).then_some(function)?, Allocator::new());
    let function = Parser::new(&allocator, function, SourceType::mjs()).parse_expression().ok()?;
    let (parameters, value) = parts(&function)?;
    let [first, second] = parameters.items.as_slice() else { return None };
    let (first, second) = (name(first)?, name(second)?);

    let (mut leading, mut breaks_ties) = (value.without_parentheses(), false);
    while let Expression::LogicalExpression(either) = leading
        && either.operator.is_or()
    {
        (leading, breaks_ties) = (either.left.without_parentheses(), true);
    }
    let Expression::BinaryExpression(difference) = leading else { return None };
    let ((left, path), (right, other_path)) = (field(&difference.left)?, field(&difference.right)?);
    let descending = (left, right) == (second, first);
    let fits = difference.operator == BinaryOperator::Subtraction
        && path == other_path
        && first != second
        && (descending || (left, right) == (first, second));
    fits.then_some(Subtraction { path, descending, breaks_ties })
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
