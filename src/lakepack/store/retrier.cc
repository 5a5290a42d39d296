#include "lakepack/store/retrier.h"

#include <fmt/format.h>

#include "lakepack/base/error.h"

namespace lakepack {
namespace {

using std::chrono_literals::operator""ms;

// The pauses add up to about half a minute on average.
constexpr int kMostTries = 20;
constexpr Duration kFirstPause = 20ms;
constexpr Duration kLongestPause = 5000ms;

// A server that has never answered is far more likely a wrong address than an outage.
constexpr int kMostTriesToConnect = 2;
constexpr int kMostTriesForFirstAnswer = 7;

}  // namespace

void Retrier::Run(const std::function<void()>& send) {
  Duration pause = kFirstPause;
  for (int tries = 1;; ++tries) {
    try {
      send();
      has_answered_ = true;
      return;
    } catch (const Error& error) {
      if (!error.transient()) throw;
      if (error.kind() == ErrorKind::kThrottled) has_answered_ = true;
      if (!has_answered_ &&
          tries >= (error.kind() == ErrorKind::kUnreachable ? kMostTriesToConnect : kMostTriesForFirstAnswer))
        throw;
      if (tries == kMostTries)
        throw Error(error.kind(), fmt::format("{} (tried {} times)", error.what(), tries));
    }
    clock_.Sleep(std::chrono::duration_cast<Duration>(pause * random_.Fraction()));
    pause = std::min(pause * 2, kLongestPause);
  }
}

}  // namespace lakepack
