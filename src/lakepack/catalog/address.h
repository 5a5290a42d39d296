#pragma once

#include <memory>
#include <variant>

#include "lakepack/model/uri.h"

namespace lakepack {

struct ExternalTableFacts;

/// A table that the caller has opened, and describes.
struct ExternalName {
  std::string name;
  std::shared_ptr<const ExternalTableFacts> facts;
};

/// A table of the Glue catalog, or with no `table` a whole database.
struct CatalogName {
  /// Reads glue://database/table. Throws kUsage.
  static CatalogName OfTable(std::string_view text);

  std::string ToString() const { return "glue://" + database + (table.empty() ? "" : '/' + table); }

  std::string database;
  std::string table;
};

/// How a command is told of a table, or of many.
struct Address : std::variant<Uri, CatalogName, ExternalName> {
  using variant::variant;

  /// Reads glue:// or what a Uri does. Throws kUsage.
  static Address Parse(std::string_view text);

  /// Null unless it is only a folder.
  const Uri* folder() const { return std::get_if<Uri>(this); }
  std::string ToString() const;
};

}  // namespace lakepack
