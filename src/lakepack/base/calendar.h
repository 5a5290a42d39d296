#pragma once

#include <optional>
#include <string_view>

#include "lakepack/base/clock.h"

namespace lakepack {

inline constexpr double kSecondsInDay = 86'400;

/// A time in UTC that some text began with.
struct TimeInText {
  Time time;
  int fields = 0;     ///< From 1, for a year alone, to 6, with seconds.
  size_t length = 0;  ///< Of the text that was read.
};

/// Reads as much as there is of year, month, day, hour, minute and second, as in 2026-08-27T13:05:09,
/// 20260827 or 2026/08. Each field has all its digits, and one separator or none before it. Years run from
/// 1970 to 2099.
std::optional<TimeInText> ReadTime(std::string_view text);

/// As in 2026-08-27.
std::string FormatDate(Time time);

inline int64_t EpochSeconds(Time time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

inline Time FromEpochSeconds(int64_t seconds) { return Time(std::chrono::seconds(seconds)); }

}  // namespace lakepack
