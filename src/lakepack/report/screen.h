#pragma once

#include <string>
#include <vector>

namespace lakepack {

/// Lines for a terminal. Nothing that is put in them can drive it.
class Screen {
 public:
  static constexpr size_t kWidth = 110;

  /// Never wrapped, so that it can be pasted.
  void Line(std::string_view text);

  /// Wrapped at spaces.
  void Paragraph(std::string_view text, std::string_view first_indent = "", std::string_view indent = "");

  /// The first and last columns are aligned left, and the others right. A long first cell keeps its end.
  void Table(std::vector<std::vector<std::string>> rows);

  Screen& operator+=(const Screen& other) {
    text_ += other.text_;
    return *this;
  }

  const std::string& text() const { return text_; }
  size_t lines() const;

 private:
  std::string text_;
};

}  // namespace lakepack
