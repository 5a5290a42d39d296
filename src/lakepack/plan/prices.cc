#include "lakepack/plan/prices.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "lakepack/base/error.h"

namespace lakepack {

Prices Prices::Parse(std::string_view text) {
  const auto refuse = [](std::string_view cause) {
    throw Error(
        ErrorKind::kUsage,
        fmt::format(
            R"({}; give dollars for 1,000 requests, like {{"get": 0.0004, "list": 0.005, "put": 0.005, "as_of": "2026-12"}})",
            cause));
  };
  const auto document = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!document.is_object()) refuse("it is not a JSON object");
  Prices prices{.as_of = "yours"};
  const std::map<std::string, double*> fields = {
      {"get", &prices.get}, {"list", &prices.list}, {"put", &prices.put}, {"catalog", &prices.catalog}};
  for (const auto& [name, value] : document.items()) {
    if (name == "as_of" && value.is_string()) {
      prices.as_of = value;
    } else if (!fields.contains(name)) {
      refuse(fmt::format("'{}' is not a price", name));
    } else if (!value.is_number() || value < 0 || value > 1000) {
      refuse(fmt::format("'{}' is not a number from 0 to 1,000", name));
    } else {
      *fields.at(name) = value;
    }
  }
  return prices;
}

}  // namespace lakepack
