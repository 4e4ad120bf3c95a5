"""The current date and time, under the abbreviations that other input methods use."""

import time
from collections.abc import Callable, Iterable
from typing import override

from ime.decoder import Candidate
from ime.rewriters.base import Rewriter, RewriteRequest
from ime.rewriters.insertion import enumerate_insertions, insert_at_positions
from ime.rewriters.numerals import format_cardinal, format_digit_string


def _format_date(now: time.struct_time) -> list[str]:
    year, month, day = now.tm_year, now.tm_mon, now.tm_mday
    return [
        f"{year}-{month:02}-{day:02}",
        f"{year}年{month}月{day}日",
        f"{format_digit_string(str(year))}年{format_cardinal(month)}月{format_cardinal(day)}日",
    ]


def _format_time(now: time.struct_time) -> list[str]:
    return [time.strftime("%H:%M", now), time.strftime("%H:%M:%S", now)]


def _format_weekday(now: time.struct_time) -> list[str]:
    weekday = "一二三四五六日"[now.tm_wday]
    return [f"星期{weekday}", f"周{weekday}"]


def _format_timestamp(now: time.struct_time) -> list[str]:
    return [time.strftime("%Y-%m-%d %H:%M:%S", now)]


def _format_lunar_date(now: time.struct_time) -> list[str]:
    """Return no text outside the calendar's range, the years 1900 to 2100."""
    from borax.calendars.lunardate import LunarDate

    try:
        date = LunarDate.from_solar_date(now.tm_year, now.tm_mon, now.tm_mday)
    except ValueError:
        return []
    day = f"{date.cn_leap}{date.cn_month}月{date.cn_day}"
    return [day, f"{date.gz_year}{date.animal}年{day}", f"{date.cn_year}年{day}"]


_FORMATTERS_BY_KEYS: dict[str, Callable[[time.struct_time], list[str]]] = {
    "rq": _format_date,  # 日期
    "sj": _format_time,  # 时间
    "xq": _format_weekday,  # 星期
    "dt": _format_timestamp,  # date and time
    "nl": _format_lunar_date,  # 农历
}


class DateRewriter(Rewriter):
    """Inserts the local date or time, starting at the last position of the first page.

    The same keys are also the initials of common words, which keep the earlier positions.
    """

    @override
    def is_enabled(self) -> bool:
        return self.config.dates

    @override
    def rewrite(
        self, candidates: Iterable[Candidate], request: RewriteRequest
    ) -> Iterable[Candidate]:
        formatter = _FORMATTERS_BY_KEYS.get(request.keys)
        if formatter is None:
            return candidates
        start = max(1, self.config.page_size - 1)
        insertions = enumerate_insertions(formatter(time.localtime()), start)
        return insert_at_positions(candidates, insertions, len(request.keys), request.best)
