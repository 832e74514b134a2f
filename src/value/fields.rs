//! A date, time, decimal or UUID as a type name and a flat list of fields. The codec writes this
//! form, and each Python that we talk to builds its objects from it and takes them apart into it.
//!
//! | type name | fields |
//! |---|---|
//! | `date` | year, month, day |
//! | `time` | hour, minute, second, microsecond, fold (0 or 1), offset, name, key |
//! | `datetime` | those of `date`, then those of `time` |
//! | `timedelta` | days, seconds, microseconds |
//! | `Decimal` | its `str` |
//! | `UUID` | its `bytes` |
//!
//! The offset is in microseconds ahead of UTC, the name is a `timezone`'s, and the key is a
//! `ZoneInfo`'s. Each is `None` where there is none. Saved runs hold these fields, so a change
//! needs a new version of their format.

use super::{Date, DateTime, Time, TimeDelta, TimeZone, Uuid, Value, ValueError};

type Result<T> = std::result::Result<T, ValueError>;

/// In bytes. A longer key would take several times its size to show. The Docker runner has this too.
const MAX_KEY: usize = 256;

impl Value {
    /// Its fields, if it is a date, time, decimal or UUID.
    #[doc(hidden)] // For the Python package.
    pub fn to_fields(&self) -> Option<Vec<Self>> {
        Some(match self {
            Self::Date(date) => date_fields(*date).into(),
            Self::Time(time) => time_fields(time).into(),
            Self::DateTime(both) => {
                let date = date_fields(both.date()).into_iter();
                date.chain(time_fields(both.time())).collect()
            }
            Self::TimeDelta(delta) => vec![
                delta.days().into(),
                delta.seconds().into(),
                delta.microseconds().into(),
            ],
            Self::Decimal(decimal) => vec![decimal.as_str().into()],
            Self::Uuid(uuid) => vec![Self::Bytes(uuid.to_bytes().into())],
            _ => return None,
        })
    }

    /// The reverse of [`to_fields`](Self::to_fields). It checks every field.
    ///
    /// `ZoneInfo.from_file` takes any text for a key. A value in such a zone becomes `Other`, and
    /// its sender must make that itself if the key is longer than `MAX_KEY`.
    #[doc(hidden)] // For the Python package.
    pub fn from_fields(type_name: &str, fields: &[Self]) -> Result<Self> {
        let value = match (type_name, fields) {
            ("time" | "datetime", [.., Self::Str(key)]) if key.len() > MAX_KEY => {
                return Err(wrong_fields());
            }
            ("date", _) => Self::Date(date(fields)?),
            ("time", _) => Self::Time(time(fields)?),
            ("datetime", [_, _, _, rest @ ..]) => {
                DateTime::with_given_offset(date(&fields[..3])?, time(rest)?)?.into()
            }
            ("timedelta", [days, seconds, micros]) => {
                TimeDelta::new(days.to_serde()?, seconds.to_serde()?, micros.to_serde()?)?.into()
            }
            ("Decimal", [Self::Str(text)]) => Self::Decimal(text.parse()?),
            ("UUID", [Self::Bytes(bytes)]) => {
                Uuid::from_bytes(bytes[..].try_into().map_err(|_| wrong_fields())?).into()
            }
            _ => return Err(wrong_fields()),
        };
        Ok(match (&value, fields.last()) {
            (Self::Time(_) | Self::DateTime(_), Some(Self::Str(key))) if !TimeZone::is_key(key) => {
                Self::other(type_name.into(), value.to_string())
            }
            _ => value,
        })
    }
}

fn date_fields(date: Date) -> [Value; 3] {
    [date.year().into(), date.month().into(), date.day().into()]
}

fn time_fields(time: &Time) -> [Value; 8] {
    let zone = time.zone();
    let offset = zone.and_then(TimeZone::offset);
    let text = |text: Option<&str>| text.map_or(Value::None, Value::from);
    [
        time.hour().into(),
        time.minute().into(),
        time.second().into(),
        time.microsecond().into(),
        u8::from(time.fold()).into(),
        offset.map_or(Value::None, |offset| offset.total_microseconds().into()),
        text(zone.and_then(TimeZone::name)),
        text(zone.and_then(TimeZone::key)),
    ]
}

fn date(fields: &[Value]) -> Result<Date> {
    match fields {
        [year, month, day] => Date::new(year.to_serde()?, month.to_serde()?, day.to_serde()?),
        _ => Err(wrong_fields()),
    }
}

fn time(fields: &[Value]) -> Result<Time> {
    let [hour, minute, second, micros, fold, offset, name, key] = fields else {
        return Err(wrong_fields());
    };
    let (hour, minute, second) = (hour.to_serde()?, minute.to_serde()?, second.to_serde()?);
    let time = match fold.to_serde()? {
        fold @ 0..=1_u8 => {
            Time::new(hour, minute, second, micros.to_serde()?)?.with_fold(fold == 1)
        }
        _ => return Err(wrong_fields()),
    };
    let offset = offset.to_serde::<Option<i64>>()?;
    let offset = offset.map(|it| TimeDelta::new(0, 0, it)).transpose()?;
    Ok(match (offset, text(name)?, text(key)?) {
        (None, None, None) => time,
        (offset, name, key) => time.with_zone(TimeZone::from_parts(offset, name, key)?),
    })
}

fn text(field: &Value) -> Result<Option<&str>> {
    match field {
        Value::None => Ok(None),
        Value::Str(text) => Ok(Some(text)),
        _ => Err(wrong_fields()),
    }
}

fn wrong_fields() -> ValueError {
    ValueError("its fields are not those of its type".into())
}
