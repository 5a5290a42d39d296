#pragma once

#include "lakepack/table/glue/pointer_record.h"

namespace lakepack::glue {

/// The folder that holds the images of a state folder. Athena takes no location with an underscore in it, as
/// the usual state folder and many partitions' paths have.
Uri ImagesOf(const Uri& state);

/// The folder to which a pointer swap sends readers. It lies outside the table.
class Image {
 public:
  Image(Run& run, const Journal& journal, const PointerRecord& record);

  const Uri& folder() const { return folder_; }
  std::string location() const { return folder_.UriOf(folder_.prefix); }

  /// Keeps other runs of lakepack from taking the images for tables. It precedes the first Add.
  void Protect() const;

  /// The file must be in the record.
  void Add(const std::string& name, const Blob& bytes, const Attributes& attributes) const;

  /// How it departs from the record. Each is the URI of the first such file, or empty.
  struct Difference {
    std::string missing;
    std::string foreign;
    std::map<std::string, std::string> etags;  ///< Of the others, by name.
  };
  Difference Compare() const;

  /// Deletes the recorded files that are as they were made, and any upload of them. Returns a foreign file,
  /// if one is left.
  std::string Remove() const;

 private:
  std::vector<DataFile> List() const;
  bool IsRecorded(const DataFile& file) const;

  Run& run_;
  ObjectStore& store_;
  const PointerRecord& record_;
  const Uri folder_;
};

}  // namespace lakepack::glue
