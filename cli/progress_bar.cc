#include "cli/progress_bar.h"

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

namespace lakepack::cli {
namespace {

constexpr size_t kWidth = 20;
constexpr std::string_view kWipeLine = "\r\x1b[K";

}  // namespace

ProgressBar::ProgressBar(Run& run, const std::optional<FileTotals>& total) : run_(run), total_(total) {
  run.set_observer(this);
  if (::isatty(STDERR_FILENO) != 0 && (!total || total->files > 0))
    ticker_.emplace(std::chrono::milliseconds(100), [this] { Draw(); });
}

ProgressBar::~ProgressBar() {
  run_.set_observer(nullptr);
  if (!ticker_) return;
  ticker_.reset();
  std::cerr << kWipeLine;
}

void ProgressBar::Draw() const {
  const double seconds = Seconds(std::chrono::steady_clock::now() - started_);
  if (!total_) {
    std::cerr << fmt::format("{}{} so far, {}/s", kWipeLine, Counted(files_, "key"),
                             FormatCount(std::llround(static_cast<double>(files_) / seconds)));
    return;
  }
  const auto bytes = static_cast<double>(bytes_);
  const double share = std::min(1.0, bytes / static_cast<double>(std::max<uint64_t>(total_->bytes, 1)));
  std::string left = share < 1 ? "starting" : "verifying and swapping";
  if (share > 0 && share < 1)
    left = FormatDuration(std::chrono::seconds(1 + std::lround(seconds * (1 - share) / share))) + " left";
  std::cerr << fmt::format("{}[{:<{}}] {}/{} files, {}/s, {}", kWipeLine,
                           std::string(static_cast<size_t>(share * kWidth), '#'), kWidth,
                           FormatCount(std::min<uint64_t>(files_, total_->files)), FormatCount(total_->files),
                           FormatSize(static_cast<uint64_t>(bytes / seconds)), left);
}

}  // namespace lakepack::cli
