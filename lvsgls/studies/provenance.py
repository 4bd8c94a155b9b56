"""The code and the files that a job's results come from, and whether they are still the same."""

import uuid
from collections.abc import Mapping, Sequence
from math import isinf
from typing import Any

from lvsgls.core.arrays import Array, mismatch
from lvsgls.core.digests import digest_values
from lvsgls.core.errors import LvsglsError
from lvsgls.core.fingerprints import fingerprint
from lvsgls.core.references import is_reference, load, sources_of
from lvsgls.descriptors.custom import Custom
from lvsgls.studies.part import Part


class Provenance:
    """Some parts as the sweep found them. It goes to a worker with its job, whose processor may round otherwise."""

    def __init__(self, parts: Sequence[Part], descriptor_of: Mapping[Part, Part]) -> None:
        self._parts, self._descriptor_of = parts, descriptor_of  # of each encoder
        components = [part.build() for part in parts if part.kind != "distance"]
        self.reads_arrays = any(getattr(each, "reads_arrays", False) for each in components)
        self.is_random = any(each.is_random() for each in components)
        built_in = [each for each in components if each.is_built_in() and each.name]
        self.inputs = {f"algorithm {each.name}": str(each.version) for each in built_in}
        self.inputs |= {name: _code_digest(code) for name, code in self._outside_code().items()}
        self.inputs |= self._resources()
        self._signatures: dict[str, Array] = {}
        for part, descriptor in self._descriptors():
            if output := descriptor.output_digest():
                name = _output_name(part, descriptor)
                self.inputs[name] = digest_values(output, _source_digests(part))
                self._signatures[name] = descriptor.signature()

    def _outside_code(self) -> dict[str, Any]:
        return {name: code for part in self._parts for name, code in part.outside_code().items()}

    def _descriptors(self) -> list[tuple[Part, Any]]:
        return [(part, part.build()) for part in self._parts if part.kind == "descriptor"]

    def _resources(self) -> dict[str, str]:
        resources: dict[str, str] = {}
        for part in (part for part in self._parts if part.kind != "distance"):
            component, descriptor = part.build(), self._descriptor_of.get(part)
            if part.target and descriptor and (output := descriptor.build().signature()) is not None:
                component.descriptor_dimension_ = len(output)  # a user's encoder may take no other
            resources |= component.resources()
        return resources

    def check(self) -> None:
        """Refuse to run other code of the user's than `inputs` stands for."""
        for name, code in self._outside_code().items():
            if is_reference(code) and _code_digest(code) != self.inputs[name]:
                files = ", ".join(map(str, sources_of(load(code)) or [code]))
                raise LvsglsError(f"The code in {files} has changed since the sweep began. Run it again.")
        for name, digest in self._resources().items():
            if digest != self.inputs.get(name, digest):
                raise LvsglsError(f"The {name} changed since the sweep began. Run it again.")
        for part, descriptor in self._descriptors():
            if descriptor.output_digest():
                earlier = self._signatures[_output_name(part, descriptor)]
                if isinf(mismatch(descriptor.signature(), earlier)):
                    raise LvsglsError(
                        f"The output of {part.name} has changed since the sweep began. Run it again."
                    )


def _code_digest(code: Any) -> str:
    """Code that cannot be known counts as new every time."""
    return fingerprint(load(code) if is_reference(code) else code) or uuid.uuid4().hex


def _source_digests(part: Part) -> list[str]:
    references = filter(is_reference, part.outside_code().values())
    return [digest for code in references for digest in (sources_of(load(code)) or {}).values()]


def _output_name(part: Part, descriptor: Any) -> str:
    place = next(iter(part.outside_code())).removeprefix("code ")
    is_plain = isinstance(descriptor, Custom) and not part.target
    settings = [part.flat("d").get("d.arguments"), descriptor.color] if is_plain else [part.flat("d", True)]
    return f"function {place} {digest_values(*settings)[:8]}"
