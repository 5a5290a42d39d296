#include "lakepack/base/clock.h"

#include <fmt/chrono.h>

#include <array>
#include <thread>

#include "lakepack/base/error.h"
#include "lakepack/base/text.h"

namespace lakepack {
namespace {

class WallClock final : public Clock {
 public:
  Time Now() override { return std::chrono::system_clock::now(); }
  void Sleep(Duration duration) override { std::this_thread::sleep_for(duration); }
};

}  // namespace

Clock& SystemClock() {
  static WallClock clock;
  return clock;
}

std::string FormatTime(Time time) {
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}Z", std::chrono::floor<std::chrono::seconds>(time));
}

std::string FormatCompactTime(Time time) {
  return fmt::format("{:%Y%m%dT%H%M%S}Z", std::chrono::floor<std::chrono::seconds>(time));
}

std::optional<TimeInText> ReadTime(std::string_view text) {
  static constexpr std::array kLeast = {1970, 1, 1, 0, 0, 0};
  static constexpr std::array kMost = {2099, 12, 31, 23, 59, 59};
  const auto is_separator = [](char c) {
    return c == '-' || c == ':' || c == 'T' || c == ' ' || c == '/' || c == '_';
  };
  std::array values = kLeast;
  TimeInText read;
  for (; read.fields < std::ssize(values); ++read.fields) {
    const bool separated = read.fields > 0 && read.length < text.size() && is_separator(text[read.length]);
    const size_t start = read.length + (separated ? 1 : 0);
    const size_t width = read.fields == 0 ? 4 : 2;
    const std::string_view digits = text.substr(start, width);
    if (digits.size() < width || !IsDigits(digits)) break;
    int value = 0;
    for (const char digit : digits) value = (value * 10) + (digit - '0');
    if (value < kLeast[read.fields] || value > kMost[read.fields]) break;
    values[read.fields] = value;
    read.length = start + width;
  }
  const auto [year, month, day, hour, minute, second] = values;
  const std::chrono::year_month_day date = std::chrono::year(year) / month / day;
  if (read.fields == 0 || !date.ok()) return std::nullopt;
  read.time = std::chrono::sys_days(date) + std::chrono::seconds((((hour * 60) + minute) * 60) + second);
  return read;
}

std::string FormatDate(Time time) {
  return FormatTime(time).substr(0, std::string_view("2026-08-27").size());
}

std::string FormatEpochDay(int64_t days) {
  constexpr int64_t kYear0 = -719'528;
  constexpr int64_t kYear10000 = 2'932'897;
  if (days < kYear0 || days >= kYear10000) ThrowBadInput("a date lies outside the years 0 to 9999");
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()));
}

}  // namespace lakepack
