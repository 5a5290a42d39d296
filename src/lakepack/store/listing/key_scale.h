#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lakepack {

/// Guesses how far apart keys are, in pages, from one page of a listing.
///
/// Keys are read as numbers whose digits are the characters that seem to count up: dates, sequence numbers
/// and ids. A bad guess costs a request, and never a key.
class KeyScale {
 public:
  /// `first` and `last` are the ends of a full page. The first `fixed` bytes are the same in every key.
  KeyScale(std::string_view first, std::string last, size_t fixed);

  const std::string& last() const { return last_; }

  /// From the end of the page. It is negative for an earlier key.
  double PagesUntil(std::string_view key) const;

  /// A key about that many pages after the end of this one. It is UTF-8 if the page's keys are.
  std::string KeyAfter(double pages) const;

 private:
  struct Digit {
    size_t position;
    std::string_view alphabet;
    double weight;
  };

  double Offset(std::string_view key) const;

  std::string last_;
  std::vector<Digit> digits_;  // The least significant first.
  double page_width_ = 1;
};

}  // namespace lakepack
