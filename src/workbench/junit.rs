//! Test reports as JUnit XML.

use std::fmt::Write;
use std::time::Duration;

use super::test::{CaseResult, TestReport};

/// The JUnit XML that CI services read: a suite for each allowlist. One without cases has a single
/// failure that says so.
pub fn junit(reports: &[TestReport]) -> String {
    let mut xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n".to_owned();
    let _ = writeln!(xml, "<testsuites name=\"snipbox\" {}>", totals(reports));
    for report in reports {
        let suite = attribute(&report.allowlist);
        let _ = writeln!(
            xml,
            "  <testsuite name=\"{suite}\" {}>",
            totals(std::slice::from_ref(report))
        );
        if report.no_cases {
            let _ = writeln!(
                xml,
                "    <testcase name=\"has cases\" classname=\"{suite}\">"
            );
            xml.push_str(
                "      <failure message=\"the allowlist has no cases\"/>\n    </testcase>\n",
            );
        }
        report
            .cases
            .iter()
            .for_each(|case| write_case(&mut xml, &suite, case));
        xml.push_str("  </testsuite>\n");
    }
    xml + "</testsuites>\n"
}

fn totals(reports: &[TestReport]) -> String {
    let empty = reports.iter().filter(|report| report.no_cases).count();
    let cases = || reports.iter().flat_map(|report| &report.cases);
    let time: Duration = cases().map(|case| case.outcome.duration()).sum();
    format!(
        "tests=\"{}\" failures=\"{}\" errors=\"0\" time=\"{:.6}\"",
        cases().count() + empty,
        cases().filter(|case| !case.passed).count() + empty,
        time.as_secs_f64()
    )
}

fn write_case(xml: &mut String, suite: &str, case: &CaseResult) {
    let _ = write!(
        xml,
        "    <testcase name=\"{}\" classname=\"{suite}\" file=\"{}\" line=\"{}\" time=\"{:.6}\"",
        attribute(&case.name),
        attribute(&case.place.file),
        case.place.line,
        case.outcome.duration().as_secs_f64()
    );
    if case.passed {
        return xml.push_str("/>\n");
    }
    let fields: Vec<_> = case
        .mismatches
        .iter()
        .map(|mismatch| mismatch.field.as_str())
        .collect();
    let _ = write!(
        xml,
        ">\n      <failure message=\"unexpected {}\">",
        fields.join(", ")
    );
    for mismatch in &case.mismatches {
        let line = format!(
            "{}: expected {:?}, got {:?}\n",
            mismatch.field, mismatch.expected, mismatch.actual
        );
        xml.push_str(&text(&line));
    }
    xml.push_str(&text(
        case.outcome.error().map_or("", |error| error.traceback()),
    ));
    xml.push_str("</failure>\n    </testcase>\n");
}

/// XML cannot hold most control characters, even as references, so they are spelt out.
fn text(raw: &str) -> String {
    let mut escaped = String::with_capacity(raw.len());
    for character in raw.chars() {
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '\n' | '\t' => escaped.push(character),
            '\u{fffe}' | '\u{ffff}' => escaped.extend(character.escape_unicode()),
            _ if character.is_control() => escaped.extend(character.escape_unicode()),
            _ => escaped.push(character),
        }
    }
    escaped
}

fn attribute(raw: &str) -> String {
    text(raw)
        .replace('"', "&quot;")
        .replace('\n', "&#10;")
        .replace('\t', "&#9;")
}
