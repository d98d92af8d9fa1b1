//! Numbers and sort order by locale, from ICU4X.

use fixed_decimal::{Decimal, SignedRoundingMode, UnsignedRoundingMode};
use icu_collator::{
    Collator,
    options::{CaseLevel, CollatorOptions, Strength},
};
use icu_decimal::{DecimalFormatter, options::GroupingStrategy};
use icu_locale_core::Locale;
use rquickjs::{Ctx, Exception, Function, Object, Result};

pub fn format_decimal(ctx: Ctx, digits: String, locale: String, options: Object) -> Result<String> {
    let mut decimal = Decimal::try_from_str(&digits).map_err(|error| range_error(&ctx, error))?;
    decimal.multiply_pow10(options.get("scale")?);
    decimal.trim_start();
    let half_expand = SignedRoundingMode::Unsigned(UnsignedRoundingMode::HalfExpand);
    decimal.round_with_mode(-options.get::<_, i16>("mostFractionDigits")?, half_expand);
    decimal.trim_end();
    decimal.pad_end(-options.get::<_, i16>("fewestFractionDigits")?);
    let grouping = match options.get("grouping")? {
        None => GroupingStrategy::Auto,
        Some(true) => GroupingStrategy::Always,
        Some(false) => GroupingStrategy::Never,
    };
    let formatter = DecimalFormatter::try_new(parse(&ctx, &locale)?.into(), grouping.into());
    Ok(formatter.map_err(|error| range_error(&ctx, error))?.format(&decimal).to_string())
}

/// A function that compares two strings.
pub fn collator<'js>(ctx: Ctx<'js>, locale: String, sensitivity: String) -> Result<Function<'js>> {
    let mut options = CollatorOptions::default();
    (options.strength, options.case_level) = match sensitivity.as_str() {
        "base" => (Some(Strength::Primary), None),
        "accent" => (Some(Strength::Secondary), None),
        "case" => (Some(Strength::Primary), Some(CaseLevel::On)),
        "variant" => (Some(Strength::Tertiary), None),
        _ => return Err(range_error(&ctx, format_args!("`{sensitivity}` is not a sensitivity"))),
    };
    let collator = Collator::try_new(parse(&ctx, &locale)?.into(), options);
    let collator = collator.map_err(|error| range_error(&ctx, error))?;
    Function::new(ctx, move |a: rquickjs::String, b: rquickjs::String| -> Result<i32> {
        Ok(collator.compare_utf8(a.to_cstring()?.as_bytes(), b.to_cstring()?.as_bytes()) as i32)
    })
}

fn parse(ctx: &Ctx, locale: &str) -> Result<Locale> {
    locale.parse().map_err(|_| range_error(ctx, format_args!("`{locale}` is not a language tag")))
}

fn range_error(ctx: &Ctx, message: impl ToString) -> rquickjs::Error {
    Exception::throw_range(ctx, &message.to_string())
}
