"""The network address types of a show file."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

_OCTET_PATTERN = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"


def _validate_host(host: str) -> str:
    if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?", host, re.ASCII):
        raise ValueError(f'"{host}" is not a host; write a name or an IPv4 address; `port` goes apart')
    # The resolver would parse 10.101.010.1 as octal and 10.1 as 10.0.0.1, and address another machine.
    if re.fullmatch(r"[\d.]+", host) and not re.fullmatch(
        rf"{_OCTET_PATTERN}(\.{_OCTET_PATTERN}){{3}}", host
    ):
        raise ValueError(f'"{host}" is not an IPv4 address: four numbers up to 255, with no leading zeros')
    return host


def _validate_osc_address(address: str) -> str:
    if not re.fullmatch(r"/[!\"$-~]{0,254}", address):
        raise ValueError(
            f'"{address}" is not an OSC address: it starts with / and is plain ASCII with no space or #.'
            " Values go under `args`"
        )
    return address


Host = Annotated[str, AfterValidator(_validate_host)]
Port = Annotated[int, Field(ge=1, le=65535)]
OscAddress = Annotated[str, AfterValidator(_validate_osc_address)]
