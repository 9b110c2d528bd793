use aontu_data::Decimal;

fn number(text: &str) -> Decimal {
    Decimal::parse(text).unwrap_or_else(|| panic!("{text}"))
}

#[test]
fn spellings_of_one_value_are_equal() {
    for (a, b) in [("1.0", "1"), ("1e2", "0100"), ("-0.0", "0e99999999999999999999"), ("5.", "+.5e1")] {
        assert_eq!(number(a), number(b));
    }
    assert_eq!(number("-9223372036854775808"), Decimal::from(i64::MIN));
    assert_eq!(number("9223372036854775808").negated(), Decimal::from(i64::MIN));
    assert_eq!(number("1.000000000000000000000000"), Decimal::from(1));
    assert_eq!(Decimal::from_f64(0.3), Some(number("0.3")));
    assert_eq!(Decimal::from_f64(f64::INFINITY), None);
    for text in ["", "-", ".", "1e", "1e+", "1x", "1.2.3", "1e99999999999"] {
        assert_eq!(Decimal::parse(text), None, "{text}");
    }
}

#[test]
fn order_is_exact_at_any_distance() {
    let rising =
        ["-1e999999999", "-1", "-1e-999999999", "0", "1e-400", "100", "100.00000000000000001", "1e999999999"];
    for (i, a) in rising.iter().enumerate() {
        for (j, b) in rising.iter().enumerate() {
            assert_eq!(number(a).cmp(&number(b)), i.cmp(&j), "{a} {b}");
        }
    }
}

#[test]
fn huge_exponents_are_never_expanded() {
    let huge = number("1e999999999");
    assert!(huge.is_multiple_of(&number("0.25")));
    assert!(huge.is_multiple_of(&number("1267650600228229401496703205376")));
    assert!(!huge.is_multiple_of(&number("3")));
    assert_eq!(huge.checked_add(&number("1")), None);
    assert_eq!(number("1e4000").checked_mul(&number("1e100")), None);
    assert_eq!(number("-1e-999999999").floor(), number("-1"));
    assert_eq!(huge.to_string(), "1e+999999999");
}

#[test]
fn arithmetic_agrees_with_scaled_integers() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut pick = || i128::from(random.i64(..) >> random.u32(0..64)) * 10i128.pow(random.u32(0..5));
    let scaled = |value: i128, places: u32| number(&format!("{value}e-{places}"));
    for _ in 0..5000 {
        let (a, b) = (pick(), pick());
        let (x, y) = (scaled(a, 3), scaled(b, 3));
        assert_eq!(x.cmp(&y), a.cmp(&b));
        assert_eq!(x.checked_sub(&y), Some(scaled(a - b, 3)));
        assert!(a.checked_mul(b).is_none_or(|product| x.checked_mul(&y) == Some(scaled(product, 6))));
        assert_eq!(x.is_multiple_of(&y), a.checked_rem(b).unwrap_or(a) == 0, "{x} {y}");
        assert_eq!(x.floor(), scaled(a.div_euclid(1000), 0));
        assert_eq!(x.ceil(), scaled(-(-a).div_euclid(1000), 0));
        assert_eq!(scaled(a, 0).to_i64(), i64::try_from(a).ok());
        assert_eq!(number(&x.to_string()), x);
    }
}
