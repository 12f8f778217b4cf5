//! Dates and times as people write them.

use std::f64::consts::TAU;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;

use super::Problem;
use crate::data::schema::DatePart;

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
const SECONDS_A_DAY: f64 = 86_400.;

/// What a clock and a calendar show. A time without a date is on the first day of 1970.
#[derive(Clone, Copy, PartialEq)]
pub struct Moment {
    shown: DateTime,
    /// The seconds by which the clock is ahead of UTC, if the cell says.
    pub offset: Option<i32>,
    pub has_date: bool,
}

impl Moment {
    /// The same instant on a clock with this offset. A cell without one is on that clock already.
    #[inline]
    pub fn on_clock(self, offset: Option<i32>) -> Self {
        let Some(wanted) = offset else { return self };
        let ahead = SignedDuration::from_secs((wanted - self.offset.unwrap_or(wanted)).into());
        Self { shown: self.shown.saturating_add(ahead), offset, ..self }
    }

    /// Since the start of 1970 in UTC.
    pub fn days(self) -> f64 {
        let seconds = self.shown.duration_since(EPOCH).as_secs_f64();
        (seconds - f64::from(self.offset.unwrap_or(0))) / SECONDS_A_DAY
    }

    /// A gap is the difference of two columns' parts.
    #[inline]
    pub fn part(self, part: DatePart) -> f64 {
        let shown = self.shown;
        match part {
            DatePart::Time | DatePart::Since(_) => self.days(),
            DatePart::Hour => 24. * self.share_of_day(),
            DatePart::DaySine => self.day_cycle().0,
            DatePart::DayCosine => self.day_cycle().1,
            DatePart::Weekday => shown.weekday().to_monday_zero_offset().into(),
            DatePart::Weekend => (shown.weekday().to_monday_zero_offset() >= 5).into(),
            DatePart::YearSine => self.year_cycle().0,
            DatePart::YearCosine => self.year_cycle().1,
        }
    }

    /// The sine and the cosine of the time of day.
    pub fn day_cycle(self) -> (f64, f64) {
        (TAU * self.share_of_day()).sin_cos()
    }

    /// The same of the day of the year.
    pub fn year_cycle(self) -> (f64, f64) {
        let share = f64::from(self.shown.day_of_year() - 1) / f64::from(self.shown.days_in_year());
        (TAU * share).sin_cos()
    }

    fn share_of_day(self) -> f64 {
        self.shown.time().duration_since(Time::MIN).as_secs_f64() / SECONDS_A_DAY
    }
}

/// Without `day_first`, the cell must show its own order.
pub fn read_date(cell: &str, day_first: Option<bool>) -> Result<Moment, Problem> {
    match (date_orders(cell), day_first) {
        ([Some(moment), _], Some(true)) | ([_, Some(moment)], Some(false)) => Ok(moment),
        ([Some(a), Some(b)], _) if a != b => {
            let (a, b) = (a.shown.date(), b.shown.date());
            Err(format!("which could be {a} or {b}: set the option `day_first`"))
        }
        ([Some(moment), _] | [_, Some(moment)], None) => Ok(moment),
        ([None, None], _) => Err("wanted a date such as 2024-01-31, or a time such as 14:30: \
            correct the cell, or set the option `missing` for this word, or `categories` or \
            `ignore` for this column"
            .into()),
        _ => Err("wanted day and month in the order of the column's other dates".into()),
    }
}

/// What the cell means if days come before months, and if they come after.
pub fn date_orders(cell: &str) -> [Option<Moment>; 2] {
    // ISO 8601 without an offset is the commonest spelling by far, and has a quicker parser.
    if let [_, _, _, _, b'-', _, _, b'-', _, _, b' ' | b'T', _, _, b':', _, _, rest @ ..] =
        cell.as_bytes()
        && matches!(rest, [] | [b':', _, _])
        && let Ok(shown) = cell.parse()
    {
        return [Some(Moment { shown, offset: None, has_date: true }); 2];
    }
    let Some(colon) = cell.find(':') else { return moments(dates(cell), (Time::MIN, None), true) };
    let (date, time) =
        cell.split_at(cell[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let (date, Some(time)) = (date.trim_end_matches(['T', ' ', ',']), clock(time)) else {
        return [None; 2];
    };
    let days = if date.is_empty() { [Some(EPOCH.date()); 2] } else { dates(date) };
    moments(days, time, !date.is_empty())
}

fn moments(
    dates: [Option<Date>; 2],
    (time, offset): (Time, Option<i32>),
    has_date: bool,
) -> [Option<Moment>; 2] {
    dates.map(|date| Some(Moment { shown: date?.to_datetime(time), offset, has_date }))
}

fn dates(text: &str) -> [Option<Date>; 2] {
    let mut parts = text.split(['-', '/', '.', ',', ' ']).filter(|part| !part.is_empty());
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    // The length of each run of digits, and 0 for a word.
    let shape = |part: &str| if is_digits(part) { part.len() } else { 0 };
    let (shapes, rest) = ([(); 4].map(|()| parts.next().map(shape)), parts.next());
    let parse = |format: &str| {
        let spaced = text.replace(['-', '/', '.', ','], " ");
        let mut parsed = BrokenDownTime::parse(format, spaced.trim_end()).ok()?;
        parsed.set_day(parsed.day().or(Some(1))).ok()?;
        parsed.to_date().ok()
    };
    let named = |format: &str| [parse(format).or_else(|| parse(&format.replace("%b", "%B"))); 2];
    match shapes {
        _ if rest.is_some() => [None; 2],
        [Some(8), None, ..] | [Some(4), Some(1 | 2), Some(1 | 2), None] => {
            [text.parse().ok().or_else(|| parse("%Y %m %d")); 2]
        }
        [Some(4), Some(2), None, _] if text.contains(['-', '/']) => [parse("%Y %m"); 2],
        [Some(1 | 2), Some(1 | 2), Some(4), None] => [parse("%d %m %Y"), parse("%m %d %Y")],
        // 1.2.10 is a version, and 24-01-31 may begin with its year.
        [Some(day @ (1 | 2)), Some(month @ (1 | 2)), Some(2), None]
            if text.contains('/') || (text.contains('.') && day + month == 4) =>
        {
            [parse("%d %m %y"), parse("%m %d %y")]
        }
        [Some(1 | 2), Some(0), Some(4), None] => named("%d %b %Y"),
        [Some(1 | 2), Some(0), Some(2), None] => named("%d %b %y"),
        [Some(4), Some(0), Some(1 | 2), None] => named("%Y %b %d"),
        [Some(0), Some(1 | 2), Some(4), None] => named("%b %d %Y"),
        [Some(0), Some(4), None, _] => named("%b %Y"),
        [Some(0), _, _, Some(4)] => match text.split_once([' ', ',']) {
            Some((day, date))
                if ["%a", "%A"].iter().any(|f| BrokenDownTime::parse(f, day).is_ok()) =>
            {
                dates(date.trim_start())
            }
            _ => [None; 2],
        },
        _ => [None; 2],
    }
}

/// A time of day, and its offset from UTC in seconds.
fn clock(text: &str) -> Option<(Time, Option<i32>)> {
    let (time, zone) = text.split_at(text.find(['+', '-', 'Z', 'U', 'G']).unwrap_or(text.len()));
    let offset = match zone.trim_start_matches("UTC").trim_start_matches("GMT") {
        _ if zone.is_empty() => None,
        "" | "Z" => Some(0),
        signed => {
            let parse = |format| BrokenDownTime::parse(format, signed).ok()?.offset();
            Some(parse("%:::z").or_else(|| parse("%z"))?.seconds())
        }
    };
    // Some systems put a narrow no-break space before AM and PM.
    let time = time.trim_end();
    let (digits, half) = time.split_at(time.find(|c: char| c > ':').unwrap_or(time.len()));
    let has_seconds = digits.matches(':').count() == 2;
    let time = match half.trim_start() {
        // A score of 3:1 is not a time.
        _ if digits.split(':').nth(1)?.trim_end().len() != 2 => return None,
        "" => Time::strptime(if has_seconds { "%H:%M:%S%.f" } else { "%H:%M" }, digits),
        half => {
            let format = if has_seconds { "%I:%M:%S%.f %p" } else { "%I:%M %p" };
            Time::strptime(format, format!("{digits}{half}"))
        }
    };
    Some((time.ok()?, offset))
}
