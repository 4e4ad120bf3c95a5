import pytest
from support.desktop_session import DesktopSession, require_packages


@pytest.fixture(scope="package", params=["ibus", "fcitx5"])
def desktop(request):
    """A running daemon, for which `ime desktop install` has found the framework by itself."""
    require_packages(request.param)
    with DesktopSession(request.param) as session:
        session.start_display()
        session.run_ime("desktop", "install")
        session.start_daemon()
        if request.param == "ibus":
            session.select_ibus_engine()
        yield session
