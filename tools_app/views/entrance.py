"""How people get into a shared server: guests by a room's code, the host by a link or a password."""

import secrets

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.tokens import default_token_generator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from tools_app import limits
from tools_app.forms.room import JoinForm
from tools_app.middleware import PageRequest, public
from tools_app.refusal import Forbidden, Refusal
from tools_app.runtime.access import visitors
from tools_app.runtime.access.rates import Rate
from tools_app.workshops import rooms

GUEST_COOKIE_SECONDS = 90 * 24 * 3600

_wrong_passwords = Rate(limits.WRONG_PASSWORDS_PER_MINUTE, "wrong passwords")


@public
@never_cache
def join(request: PageRequest, code: str = "") -> HttpResponse:
    visitor, address = request.visitor, request.META.get("REMOTE_ADDR", "")
    if visitor and visitor.is_host:
        messages.success(request, "You are the host here. To see what a guest sees, use a private window.")
        return redirect("rooms")
    if visitor and visitor.room and code.upper() in ("", visitor.room.code) and not request.POST:
        return redirect("lessons" if visitor.room.lessons else "home")
    form = JoinForm(request.POST or None, initial={"code": code, "attempt": secrets.token_urlsafe(32)})
    if form.is_valid():
        try:
            room = rooms.find(form.cleaned_data["code"], address)
            _, token = rooms.join(room, form.cleaned_data["name"], address, form.cleaned_data["attempt"])
        except Refusal as refusal:
            form.add_error(refusal.field or None, refusal.message)
        else:
            wanted = request.GET.get("next", "")
            response = redirect(
                wanted if wanted.startswith("/lessons/") else "lessons" if room.lessons else "home"
            )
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


@public
@never_cache
def sign_in_by_link(request: PageRequest, key: str) -> HttpResponse:
    """Sign the host in by a one-time link. It takes a POST, so a chat program's preview cannot use the link up."""
    if request.visitor and request.visitor.is_host:
        return redirect("rooms")
    if not default_token_generator.check_token(visitors.host_user(), key):
        raise Forbidden(
            "This link has been used, or is over three days old. Restart the server for a new one."
        )
    if request.method != "POST":
        return render(request, "entrance/link.html")
    visitors.sign_in(request)
    return redirect("rooms")


@public
@never_cache
def sign_in(request: PageRequest) -> HttpResponse:
    if request.method == "POST" and settings.PLAYGROUND_SHARED:
        address = request.META.get("REMOTE_ADDR", "")
        _wrong_passwords.check(address)
        if auth.authenticate(username=visitors.HOST_USERNAME, password=request.POST.get("password", "")):
            visitors.sign_in(request)
            return redirect("rooms")
        _wrong_passwords.count(address)
    return render(request, "entrance/sign_in.html", {"has_failed": request.method == "POST"})


@never_cache
def set_password(request: PageRequest) -> HttpResponse:
    rooms.require_host(request.workspace)
    form = SetPasswordForm(visitors.host_user(), request.POST or None)
    if not form.is_valid():
        return render(request, "entrance/password.html", {"form": form})
    form.save()
    if "sign_out_others" in request.POST:
        visitors.sign_out(request, others=True)
    messages.success(request, "The password is set.")
    return redirect("rooms")


@require_POST
def sign_out(request: PageRequest) -> HttpResponse:
    visitors.sign_out(request)
    return redirect("join")
