#include "lakepack/table/folder/swap/inspection.h"

#include <algorithm>

#include "lakepack/model/hive/output_name.h"
#include "lakepack/store/transfer.h"

namespace lakepack {
namespace {

// A key just before `name`, and still valid UTF-8.
std::string_view Before(std::string_view name) {
  while (name.size() > 1 && (name.back() & 0xC0) == 0x80) name.remove_suffix(1);
  return name.substr(0, name.size() - 1);
}

void NoteFirst(std::string& first, std::string_view name) {
  if (first.empty()) first = name;
}

}  // namespace

Inspection Inspect(ObjectStore& store, const std::string& folder, SwapPlan& plan) {
  const auto inputs = std::span(plan.inputs).first(plan.removes_inputs() ? plan.inputs.size() : 0);
  const auto input_name = [](const SourceFile& input) -> std::string_view { return input.file.name; };
  std::map<std::string_view, PlannedOutput*> outputs;
  for (PlannedOutput& output : plan.outputs) {
    output.etag.clear();
    outputs[output.name] = &output;
  }
  const std::string_view first = inputs.empty() ? outputs.begin()->first : input_name(inputs.front());
  const std::string last = folder + std::string(outputs.rbegin()->first);

  Inspection found;
  std::vector<bool> present(inputs.size());
  const auto examine = [&](const ObjectInfo& object) {
    const std::string_view name = std::string_view(object.key).substr(folder.size());
    if (const auto output = outputs.find(name); output != outputs.end()) {
      ++found.outputs_present;
      if (object.size == output->second->size) output->second->etag = object.etag;
    } else if (const auto input = std::ranges::lower_bound(inputs, name, {}, input_name);
               input != inputs.end() && input->file.name == name) {
      present[input - inputs.begin()] = true;
      ++found.inputs_present;
      const DataFile& file = input->file;
      if (object.etag != file.etag || object.size != file.size || object.modified != file.modified)
        NoteFirst(found.replaced_input, name);
    } else if (!inputs.empty() && name > first && !name.contains('/') && IsOutputName(name) &&
               !std::ranges::binary_search(plan.neighbours, name)) {
      NoteFirst(found.rival_output, name);
    }
  };
  // Nested folders are listed whole, since on a local disk they come in no order.
  const bool flattens = plan.flattens();
  const ListRequest range{.prefix = folder,
                          .recursive = flattens,
                          .start_after = flattens ? "" : folder + std::string(Before(first)),
                          .wanted = inputs.size() + outputs.size() + kKeysPerRequest};
  ListPages(store, range, [&](const ListPage& page) {
    std::ranges::for_each(page.objects, examine);
    return flattens || page.objects.empty() || page.objects.back().key <= last;
  });

  for (const PlannedOutput& output : plan.outputs) {
    if (output.etag.empty()) NoteFirst(found.missing_output, output.name);
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!present[i]) NoteFirst(found.missing_input, inputs[i].file.name);
  }
  return found;
}

}  // namespace lakepack
