#include "python/binding/arguments.h"

#include <nanobind/stl/chrono.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <iostream>

#include "lakepack/base/error.h"
#include "lakepack/base/units.h"
#include "lakepack/commands/scan/scan.h"
#include "lakepack/format/text/values/read_options.h"

namespace lakepack::python {

namespace nb = nanobind;

template <typename T>
void Arguments::Take(const char* name, T& out) {
  const nb::object value = left_.attr("pop")(name, nb::none());
  if (!value.is_none() && !nb::try_cast(value, out))
    throw nb::type_error((std::string(name) + " cannot be " + nb::repr(value).c_str()).c_str());
}

// A string is spelled as for the command. Anything else is the value itself.
template <typename T>
void Arguments::TakeText(const char* name, T& out, T (*parse)(std::string_view)) {
  if (!nb::isinstance<nb::str>(left_.get(name, nb::none()))) return Take(name, out);
  std::string text;
  Take(name, text);
  try {
    out = parse(text);
  } catch (const Error& error) {
    throw Error(error.kind(), std::string(name) + ": " + error.what());
  }
}

void Arguments::TakePath(const char* name, std::string& out) {
  if (const nb::object value = left_.attr("pop")(name, nb::none()); !value.is_none()) {
    const nb::bytes path(nb::module_::import_("os").attr("fsencode")(value));
    out.assign(path.c_str(), path.size());
  }
}

void Arguments::TakeSize(const char* name, std::optional<uint64_t>& out) {
  TakeText(name, out, +[](std::string_view text) { return std::optional(ParseSize(text)); });
}

void Arguments::TakeDuration(const char* name, std::optional<Duration>& out) {
  if (nb::isinstance<nb::int_>(left_.get(name, nb::none()))) left_[name] = nb::cast<double>(left_[name]);
  TakeText(name, out, +[](std::string_view text) { return std::optional(ParseDuration(text)); });
  Require(out.value_or(Duration()) >= Duration(), std::string(name) + " must not be negative");
}

TextRequest Arguments::TakeTextRequest() {
  TextRequest request;
  TakePath("schema", request.schema);
  TakeText(
      "header", request.header,
      +[](std::string_view text) { return std::optional(txt::ParseHeaderChoice(std::string(text))); });
  Take("separator", request.separator);
  Take("timestamp_format", request.timestamp_format);
  Take("encoding", request.encoding);
  return request;
}

FileRequest Arguments::TakeFileRequest() {
  FileRequest request;
  TakeSize("target_size", request.target_size);
  TakeSize("row_group_size", request.row_group_size);
  Take("compression", request.compression);
  Take("verify", request.verify);
  return request;
}

// A list stands for its items with commas between.
void Arguments::TakeNames(const char* name, std::string& out) {
  const nb::object value = left_.get(name, nb::none());
  if (nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value))
    left_[name] = nb::str(",").attr("join")(value);
  Take(name, out);
}

void Arguments::TakeGlobs(std::vector<std::string>& out) {
  if (const nb::object one = left_.get("exclude", nb::none()); nb::isinstance<nb::str>(one))
    left_["exclude"] = nb::make_tuple(one);
  Take("exclude", out);
}

// An empty one would mean every row, or every partition.
void Arguments::TakeCondition(const char* name, std::string& out) {
  const bool is_given = !left_.get(name, nb::none()).is_none();
  Take(name, out);
  Require(!is_given || !out.empty(), std::string(name) + " is empty");
}

FoldRequest Arguments::TakeFold() {
  FoldRequest request;
  TakeNames("key", request.key);
  TakeNames("latest_by", request.latest_by);
  TakeCondition("delete_when", request.delete_when);
  Take("keys_stay_in_partition", request.keys_stay_in_partition);
  return request;
}

AuditRequest Arguments::TakeAudit() {
  AuditRequest request;
  TakePath("uri", request.uri);
  TakePath("listing", request.listing);
  TakePath("inventory", request.inventory);
  TakePath("access_logs", request.access_logs);
  TakePath("prices", request.prices);
  Take("sample", request.sample);
  Take("alarm_files", request.alarm_files);
  TakeSize("target_size", request.target_size);
  TakeSize("small_size", request.small_size);
  Take("query_grain", request.query_grain);
  Take("scans_per_month", request.scans_per_month);
  Take("gets_per_file", request.gets_per_file);
  TakeGlobs(request.exclude);
  return request;
}

CompactRequest Arguments::TakeCompact() {
  CompactRequest request;
  TakePath("uri", request.uri);
  Take("dry_run", request.dry_run);
  TakeCondition("where", request.where);
  Take("shard", request.shard);
  TakeSize("small_size", request.small_size);
  Take("min_files", request.min_files);
  TakeDuration("min_age", request.min_age);
  TakeSize("max_bytes", request.max_bytes);
  TakeDuration("max_time", request.max_time);
  request.files = TakeFileRequest();
  // An empty one would mean in place, which deletes.
  const bool has_output = !left_.get("output", nb::none()).is_none();
  TakePath("output", request.output);
  Require(!has_output || !request.output.empty(), "output is empty");
  TakeDuration("keep_originals", request.keep_originals);
  Take("to", request.to);
  request.text = TakeTextRequest();
  Take("split_records", request.split_records);
  Take("unify_schemas", request.unify_schemas);
  TakeNames("sort_by", request.sort_by);
  Take("flatten", request.flatten);
  TakeGlobs(request.exclude);
  TakeNames("accept", request.accept);
  Take("assume_plain", request.assume_plain);
  Take("swap", request.swap);
  TakeDuration("grace", request.grace);
  Take("register", request.register_as);
  request.fold = TakeFold();
  return request;
}

RecoverRequest Arguments::TakeRecover() {
  RecoverRequest request;
  TakePath("uri", request.uri);
  Take("force", request.force);
  Take("abandon", request.abandon);
  return request;
}

UndoRequest Arguments::TakeUndo() {
  UndoRequest request;
  TakePath("uri", request.uri);
  Take("run_id", request.run_id);
  TakeNames("accept", request.accept);
  Take("assume_plain", request.assume_plain);
  Take("dry_run", request.dry_run);
  return request;
}

PruneRequest Arguments::TakePrune() {
  PruneRequest request;
  Take("table", request.table);
  Take("dry_run", request.dry_run);
  TakeCondition("where", request.where);
  TakeDuration("min_age", request.min_age);
  return request;
}

RepartitionRequest Arguments::TakeRepartition() {
  RepartitionRequest request;
  TakePath("source", request.source);
  TakePath("destination", request.destination);
  Take("dry_run", request.dry_run);
  TakeNames("partition_by", request.partition_by);
  TakeNames("sort_by", request.sort_by);
  request.files = TakeFileRequest();
  TakeSize("step_size", request.step_size);
  Take("register", request.register_as);
  request.text = TakeTextRequest();
  return request;
}

WriteRequest Arguments::TakeWrite() {
  WriteRequest request;
  TakePath("uri", request.uri);
  TakeNames("partition_by", request.partition_by);
  TakeNames("sort_by", request.sort_by);
  TakeDuration("max_delay", request.max_delay);
  // An empty one would mean none, and so could double a batch.
  const bool has_id = !left_.get("batch_id", nb::none()).is_none();
  Take("batch_id", request.batch_id);
  Require(!has_id || !request.batch_id.empty(), "batch_id is empty");
  Take("top_up", request.top_up);
  TakeNames("accept", request.accept);
  Take("assume_plain", request.assume_plain);
  TakeDuration("keep_originals", request.keep_originals);
  request.fold = TakeFold();
  Take("format", request.format);
  TakePath("rejects", request.rejects);
  TakeSize("small_size", request.small_size);
  request.files = TakeFileRequest();
  request.text = TakeTextRequest();
  return request;
}

ScanRequest Arguments::TakeScan() {
  ScanRequest request;
  TakePath("uri", request.uri);
  if (const nb::object names = left_.get("columns", nb::none()); nb::isinstance<nb::str>(names))
    left_["columns"] = nb::cast(ParseColumnNames(nb::cast<std::string>(names)));
  Take("columns", request.columns);
  TakeCondition("where", request.where);
  Take("limit", request.limit);
  Take("with_path", request.with_path);
  TakeText(
      "whole_file_threshold", request.whole_file_threshold, +[](std::string_view text) {
        return std::optional<int64_t>(text == "-1" ? -1 : static_cast<int64_t>(ParseSize(text)));
      });
  TakeSize("group_size", request.group_size);
  Take("all_footers", request.all_footers);
  request.text = TakeTextRequest();
  return request;
}

ClientSettings Arguments::TakeSettings() {
  // The package raises its own IncompleteError, from the report.
  ClientSettings settings{.check = false};
  Take("endpoint_url", settings.endpoint_url);
  Take("profile", settings.profile);
  Take("region", settings.region);
  Take("request_payer", settings.request_payer);
  Take("sse", settings.sse);
  Take("sse_kms_key_id", settings.sse_kms_key_id);
  Take("acl", settings.acl);
  TakeSize("memory", settings.memory);
  Take("threads", settings.threads);
  Take("max_rps", settings.max_rps);
  TakePath("spool_dir", settings.spool_dir);
  TakePath("state", settings.state);
  Take("single_writer", settings.single_writer);
  bool trace = false;
  Take("trace", trace);
  if (trace) settings.trace = [](const std::string& line) { std::cerr << line + '\n'; };
  if (!left_.empty())
    throw nb::type_error(
        (std::string("unexpected keyword argument ") + nb::repr(left_.keys()[0]).c_str()).c_str());
  return settings;
}

}  // namespace lakepack::python
