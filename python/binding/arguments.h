#pragma once

#include <nanobind/nanobind.h>

#include "lakepack/commands/options.h"

namespace lakepack::python {

/// Reads the keyword arguments of one call. None stands for the default. Each method throws TypeError or
/// kUsage, naming the argument.
class Arguments {
 public:
  explicit Arguments(const nanobind::dict& given)
      : left_(nanobind::cast<nanobind::dict>(given.attr("copy")())) {}

  template <typename Options>
  decltype(Options::request) Take() {
    decltype(Options::request) request;
    for (const Option& option : OptionsOf<Options>(request)) Take(option);
    return request;
  }

  /// It comes last, and refuses any argument that is left.
  ClientSettings TakeSettings();

 private:
  void Take(const Option& option);

  nanobind::dict left_;
};

/// Defines describe(command), which gives the name, the type, the placeholder and the help of each of its
/// keyword arguments.
void DefineDescriptions(nanobind::module_& module);

}  // namespace lakepack::python
