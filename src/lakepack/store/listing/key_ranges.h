#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lakepack/store/object_store.h"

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

/// Divides a listing into ranges of keys that can be listed side by side. It sends nothing itself, and is not
/// thread-safe.
///
/// A listing begins as one range. Each split costs at most one request more than paging would, and is paid
/// for by two full pages, so a listing never takes more than 1.5 times the requests.
class KeyRanges {
 public:
  /// At most `width` ranges are open at a time.
  KeyRanges(ListRequest whole, size_t width);

  struct Step {
    size_t range;
    ListRequest request;
  };

  /// A request that may be sent now, if there is one.
  std::optional<Step> Next();

  /// Takes the answer to a step, and returns those of its objects that no other range will give.
  std::vector<ObjectInfo> Accept(size_t index, ListPage page);

  /// How many times Next would return a step.
  size_t ready() const { return consistent_ ? ready_.size() : 0; }
  bool finished() const { return open_.empty() || !consistent_; }
  bool was_split() const { return ranges_.size() > 1; }

  /// False once one range does not stop at the very key at which the next began. Either a key came or went
  /// just there, or the store has an order of its own. The objects given so far cannot then be trusted.
  bool consistent() const { return consistent_; }

 private:
  struct Range {
    std::string start_after;
    std::optional<size_t> next;  // The range that follows. This one ends at that one's start_after.
    std::string token;
    std::optional<KeyScale> scale;  // From its latest page, once it has had one.
    size_t pages_since_split = 0;
    // The key that lies at its start, as this range and the one before saw it. Empty for no key at all.
    std::optional<std::string> seam;
  };

  void NoteSeam(Range& range, const std::string& key);
  bool Split();

  const ListRequest whole_;
  const size_t width_;
  std::deque<Range> ranges_;
  std::vector<size_t> open_;
  std::deque<size_t> ready_;
  size_t full_pages_ = 0;
  std::string first_key_;
  bool consistent_ = true;
};

}  // namespace lakepack
