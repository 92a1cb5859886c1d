"""server/protocol.py and server/worker.py extend classes that uvicorn does not keep stable."""

import hashlib
import inspect

import pytest
import uvicorn
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

REVIEWED = {
    HttpToolsProtocol: "94a148c66b4a82bb",
    RequestResponseCycle: "e67d470d435dcc1c",
    FlowControl: "126debcdaa894c83",
    uvicorn.Server: "3e01b862c593af26",
}


@pytest.mark.parametrize("extended", REVIEWED)
def test_what_we_extend_has_not_changed(extended):
    digest = hashlib.sha256(inspect.getsource(extended).encode()).hexdigest()[:16]
    assert digest == REVIEWED[extended], "Read uvicorn's change against our subclasses, then record the new digest."
