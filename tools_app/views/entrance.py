"""How people get in: the host by a link or a password, and guests by a room's code."""

import secrets

from asgiref.sync import async_to_sync
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.forms import SetPasswordForm
from django.http import HttpResponse
from django.http.request import split_domain_port
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from tools_app import limits
from tools_app.forms.room import JoinForm
from tools_app.middleware import PageRequest, public
from tools_app.models import Workspace
from tools_app.refusal import Forbidden
from tools_app.runtime.access import signing_in, visitors
from tools_app.runtime.access.rates import Rate
from tools_app.workshops import guests

GUEST_COOKIE_SECONDS = 90 * 24 * 3600
WANTED_COOKIE, WANTED_SECONDS = "playground_next", 600
DEAD_LINK = (
    "That link no longer works. It was used, is too old, ended with a sign-out, or is another playground’s."
)
WRONG_SECRET = "That is not the host’s password, nor a sign-in link that still works."

_wrong_passwords = Rate(limits.WRONG_PASSWORDS_PER_MINUTE, "wrong passwords")


@public
@never_cache
def join(request: PageRequest, code: str = "") -> HttpResponse:
    visitor, address = request.visitor, request.META.get("REMOTE_ADDR", "")
    if visitor and visitor.is_host:
        messages.success(request, "You are the host here. To see what a guest sees, use a private window.")
        return redirect("rooms")
    if visitor and visitor.room and code.upper() in ("", visitor.room.code) and not request.POST:
        return redirect(_first_page(visitor))
    form = JoinForm(request.POST or None, initial={"code": code, "attempt": secrets.token_urlsafe(32)})
    if entered := form.enter(address):
        (guest, token), wanted = entered, request.GET.get("next", "")
        response = redirect(wanted if wanted.startswith("/lessons/") else _first_page(guest))
        response.set_cookie(
            visitors.GUEST_COOKIE,
            token,
            GUEST_COOKIE_SECONDS,
            secure=request.is_secure(),
            httponly=True,
            samesite="Lax",
        )
        return response
    was_turned_away = "next" in request.GET and not visitor and visitors.GUEST_COOKIE in request.COOKIES
    return render(request, "entrance/join.html", {"form": form, "was_turned_away": was_turned_away})


def _first_page(guest: Workspace) -> str:
    return reverse("lessons" if guest.room and guest.room.lessons else "home")


@public
@never_cache
def sign_in(request: PageRequest) -> HttpResponse:
    """Signs the host in by the link, opened or pasted, or by the password. Anyone else is told where the link is."""
    is_host, wanted = request.visitor and request.visitor.is_host, _wanted_page(request)
    if request.method == "POST":
        is_proven, error = _is_hosts_secret(request), WRONG_SECRET
    else:
        # A HEAD, as from a link checker, must not use a link up.
        is_proven = request.method == "GET" and signing_in.is_good_link(request.get_full_path())
        error = DEAD_LINK if "key" in request.GET else ""
    if is_proven or is_host:
        response = redirect(wanted or reverse("rooms" if settings.PLAYGROUND_SHARED else "home"))
        response.delete_cookie(WANTED_COOKIE, request.path)
        if is_proven:
            signing_in.sign_in(request, response)
        return response
    name, port = split_domain_port(request.get_host())
    context = {
        "error": error,
        "is_shared": settings.PLAYGROUND_SHARED,
        "has_password": signing_in.host_user().has_usable_password(),
        "by_number": name == "localhost" and port and f"//127.0.0.1:{port}{wanted}",
    }
    page = render(request, "entrance/sign_in.html", context, status=403 if error else 200)
    if wanted:
        # The link will be opened from the terminal, and so cannot say where this browser was going.
        page.set_cookie(
            WANTED_COOKIE, wanted, WANTED_SECONDS, path=request.path, httponly=True, samesite="Lax"
        )
    return page


def _wanted_page(request: PageRequest) -> str:
    """Returns the path that the visitor asked for before they had to sign in, if there is one and it is ours."""
    path = request.GET.get("next") or request.COOKIES.get(WANTED_COOKIE, "")
    return path if path.startswith("/") and url_has_allowed_host_and_scheme(path, None) else ""


def _is_hosts_secret(request: PageRequest) -> bool:
    typed, address = request.POST.get("password", ""), request.META.get("REMOTE_ADDR", "")
    if signing_in.is_good_link(typed):
        return True
    _wrong_passwords.check(address)
    if auth.authenticate(username=signing_in.HOST_USERNAME, password=typed):
        return True
    _wrong_passwords.count(address)
    return False


@never_cache
def set_password(request: PageRequest) -> HttpResponse:
    if not request.workspace.is_host:
        raise Forbidden("Only the host has a password.")
    form = SetPasswordForm(signing_in.host_user(), request.POST or None)
    if not form.is_valid():
        return render(request, "entrance/password.html", {"form": form})
    form.save()
    if "sign_out_others" in request.POST:
        signing_in.sign_out(request, others=True)
    messages.success(request, "The password is set.")
    return redirect("settings")


@require_POST
def sign_out(request: PageRequest) -> HttpResponse:
    if room := request.workspace.room:
        async_to_sync(guests.sign_out)(request.workspace, request.COOKIES.get(visitors.GUEST_COOKIE, ""))
        response = redirect("join-room", room.code)
        response.delete_cookie(visitors.GUEST_COOKIE, samesite="Lax")
        return response
    signing_in.sign_out(request)
    return redirect("join" if settings.PLAYGROUND_SHARED else "sign-in")
