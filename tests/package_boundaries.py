"""An import-linter contract: other packages import only a package's `__init__`."""

from importlinter import Contract, ContractCheck, output


class PackageBoundaries(Contract):
    def check(self, graph, verbose):
        def package_of(module):
            return module if graph.find_children(module) or "." not in module else module.rpartition(".")[0]

        def is_allowed(importer, imported):
            if imported.startswith("api_types._") and not importer.startswith("api_types._"):
                return importer == "api_types" or imported == "api_types._internal"
            is_inside = importer.startswith(f"{package_of(imported)}.") and "." in package_of(imported)
            return is_inside or package_of(imported) in (imported, package_of(importer)) or imported == "fault._wording"

        imports = [(each, other) for each in graph.modules for other in graph.find_modules_directly_imported_by(each)]
        broken = sorted(pair for pair in imports if not is_allowed(*pair))
        return ContractCheck(kept=not broken, metadata={"broken": broken})

    def render_broken_contract(self, check):
        for importer, imported in check.metadata["broken"]:
            output.print_error(f"{importer} imports {imported}; import its package instead")
